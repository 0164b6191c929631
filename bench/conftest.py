import pytest

LINES = []


@pytest.fixture
def report():
    """Takes a line for the summary. Call it before asserting, so that a miss shows its figure."""
    return LINES.append


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for line in LINES:
        terminalreporter.write_line(line)
