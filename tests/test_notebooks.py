"""What a notebook shows. A stand-in for IPython takes the place of a kernel."""

import pickle
import sys
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

import manyarms as ma
from manyarms.simulation import progress

pytestmark = pytest.mark.filterwarnings("error")
UNIFORM = ma.PowerReservoir(1)


@pytest.fixture
def outputs(monkeypatch):
    """The texts that each output of the cell has had."""
    shown = []

    def display(value, display_id):
        def update(value):
            texts.append(value._repr_mimebundle_(None, None)["text/plain"])

        shown.append(texts := [])
        update(value)
        return SimpleNamespace(update=update)

    ipython = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=None), display=SimpleNamespace(display=display)
    )
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    return shown


@pytest.mark.parametrize(
    "work",
    [
        lambda folder: ma.simulate(ma.UCBAIR(), UNIFORM, 100),
        lambda folder: ma.optimize(float, range(9), 1000),
        lambda folder: ma.optimize(float, range(9), callback=lambda _, record: record.id > 1000),
        lambda folder: ma.run_study(
            {"horizon": 9, "policies": [ma.UCBAIR()], "reservoirs": [UNIFORM]}, folder, figures=[]
        ),
    ],
)
def test_a_bar_is_one_output_that_is_updated_now_and_then(
    work, outputs, monkeypatch, capsys, tmp_path
):
    monkeypatch.setattr(progress, "_BAR_DELAY", 0)
    work(tmp_path)
    [texts] = outputs
    assert "100.0%" in texts[-1]
    assert len(texts) < 100
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("own_axes", [False, True])
@pytest.mark.parametrize("inline", [False, True])
def test_a_figure_that_a_cell_has_shown_is_not_left_for_pyplot(inline, own_axes, monkeypatch):
    figure = ma.optimize(float, [1, 2], 9).plot(plt.subplots(1, 2)[1] if own_axes else None)
    plt.close(pickle.loads(pickle.dumps(figure)))
    assert plt.fignum_exists(figure.number)
    if inline:
        monkeypatch.setattr(plt, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    assert figure._repr_mimebundle_(include=None, exclude=None) is None
    assert plt.fignum_exists(figure.number) != inline
    plt.close(figure)
