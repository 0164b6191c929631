"""The cells of a workbook, read by a child process that runs this file.

A few bytes can describe a billion cells, and the reader, which is compiled, ends its whole process
when it cannot have the memory for them. So it gets a process of its own.
"""

import contextlib
import io
import pickle
import re
import subprocess
import sys
import zipfile
from typing import Any, BinaryIO
from xml.parsers import expat

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_CELLS = 10**7
MAX_MEMORY_BYTES = 2 * 2**30

#: Stands for a formula whose result the file does not hold, as after a program wrote it.
UNCALCULATED = "#UNCALCULATED!"

_FORMULA = re.compile(
    rb'<c( r="\w+")?(?![^<>]*t="str")[^<>]*>\s*'
    rb"<f\b[^<>]*(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"
)
_REMEDY = "save the table alone as CSV"

#: By each sheet's name: its rows, and the (row, column) of two corners of each merged cell.
Sheets = dict[str, tuple[list[list[Any]], list[Any]]]


def read_sheets(data: bytes) -> Sheets:
    """Every sheet, from its cell A1."""
    if zipfile.is_zipfile(file := io.BytesIO(data)):
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise ValueError(
                f"it unpacks to {size:,} bytes, past the limit of "
                f"{MAX_UNPACKED_BYTES / 2**20:g} MiB; {_REMEDY}"
            )
    command = [sys.executable, "-P", __file__, str(MAX_MEMORY_BYTES), *map(str, sys.path)]
    child = subprocess.run(command, input=data, capture_output=True)
    if child.returncode:
        raise ValueError(
            "it is damaged, or needs more memory than is available or than the limit of "
            f"{MAX_MEMORY_BYTES / 2**30:g} GiB; {_REMEDY}"
        )
    answer: Sheets | str = pickle.loads(child.stdout)
    if isinstance(answer, str):
        raise ValueError(answer)
    return answer


def _answer(memory: int) -> Sheets | str:
    try:
        from python_calamine import CalamineWorkbook, CellError, MergedCellsNotSupported
    except ImportError as error:
        return f"its reader could not be loaded in a process of its own ({error}); {_REMEDY}"

    with contextlib.suppress(ImportError, ValueError):  # Windows, or a lower limit already
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    sheets, cells, in_ods = {}, 0, None
    try:
        file = _formulas_shown(io.BytesIO(sys.stdin.buffer.read()))
        book = CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            try:
                sheet = book.get_sheet_by_name(name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges or []
            except MergedCellsNotSupported:
                in_ods = in_ods or _merged_in_ods(file)
                sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), in_ods[name]
            rows, columns = (last + 1 for last in sheet.end or (-1, -1))
            if (cells := cells + rows * columns) > MAX_CELLS:
                return (
                    f"sheet {name!r} reaches row {rows:,} and column {columns:,}, which is past "
                    f"the limit of {MAX_CELLS:,} cells in all; {_REMEDY}"
                )
            grid = [
                [cell.value if type(cell) is CellError else cell for cell in row]
                for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
            ]
            sheets[name] = grid, merged
    except Exception as error:
        return str(error) or type(error).__name__
    return sheets


def _merged_in_ods(file: BinaryIO) -> dict[str, list[Any]]:
    """The cells that span rows, by sheet, which the reader does not report for this format."""
    sheets: dict[str, list[Any]] = {}
    name, row, next_row, column = "", 0, 0, 0

    def element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal name, row, next_row, column
        if tag == "table:table":
            name, next_row = attributes.get("table:name", ""), 0
            sheets[name] = []
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            first = column
            column += int(attributes.get("table:number-columns-repeated", 1))
            if (last := row + int(attributes.get("table:number-rows-spanned", 1)) - 1) > row:
                sheets[name] += [((row, each), (last, each)) for each in range(first, column)]

    parser = expat.ParserCreate()
    parser.StartElementHandler = element
    with zipfile.ZipFile(file) as archive:
        parser.ParseFile(archive.open("content.xml"))
    return sheets


def _formulas_shown(file: BinaryIO) -> BinaryIO:
    """The workbook with `UNCALCULATED` in those cells, which the reader would take for empty."""
    mark = rb'<c\1 t="str"><v>%s</v></c>' % UNCALCULATED.encode()
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as old:
            parts = map(old.read, old.namelist())
            if any(b"</f>" in part and _FORMULA.search(part) for part in parts):
                with zipfile.ZipFile(file := io.BytesIO(), "w") as new:
                    for name in old.namelist():
                        new.writestr(name, _FORMULA.sub(mark, old.read(name)))
    file.seek(0)
    return file


if __name__ == "__main__":
    sys.path[:] = sys.argv[2:]  # the reader is wherever the parent found it
    pickle.dump(_answer(int(sys.argv[1])), sys.stdout.buffer)
