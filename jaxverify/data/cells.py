"""The cells of a delimited file or a workbook, as text."""

import csv
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

lazy import openpyxl
lazy import xlrd

from jaxverify.data.input_file import MAX_RECORD_CHARACTERS, InputFile, check_expansion
from jaxverify.errors import UserError

Cells = Iterator[tuple[str, list[str]]]
"""Each row, after its file and place as an error would give them."""

_XLSX, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_ROWS = 2**20
_QUOTES_A_PART = re.compile(r'"(?:[^"]|"")*+"[^\n]')


class NoWorkbook(UserError):
    """The file starts as a workbook does, but so do other archives and office files."""


def is_workbook(file: InputFile) -> bool:
    return file.head.startswith((_XLSX, _XLS))


def delimited_cells(file: InputFile, delimiter: str, skip: int, width: int) -> Cells:
    """The rows after the first `skip` lines. `width` is the header's."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines: Iterable[str] = (line for place, line in enumerate(file.lines()) if place >= skip)
    if delimiter == "\t":
        lines = (_with_literal_quotes(line, width) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        origin = file.origin(skip + reader.line_num + 1)
        try:
            yield origin, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise UserError(f"{origin}: a quotation mark is out of place ({error})") from None


def _with_literal_quotes(line: str, width: int) -> str:
    """Web of Science quotes no cell, so a title may well start with a quotation."""
    if len(cells := line.split("\t")) < width:
        return line
    return "\t".join(
        '"' + cell.rstrip("\n").replace('"', '""') + '"' if _QUOTES_A_PART.match(cell) else cell
        for cell in cells
    )


def sheets(file: InputFile) -> Iterator[Cells]:
    """A formula gives the value that was saved with it."""
    try:
        for name, rows in _xlsx(file) if file.head.startswith(_XLSX) else _xls(file):
            yield _sheet_cells(f"{file.path}, sheet {name!r}", rows)
    except UserError:
        raise
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise NoWorkbook(f"{file.path} is not a workbook that can be read: {error}") from None


def _xlsx(file: InputFile) -> Iterator[tuple[str, Iterable[Any]]]:
    members = zipfile.ZipFile(file.stream).infolist()
    packed, unpacked = sum(m.compress_size for m in members), sum(m.file_size for m in members)
    check_expansion(file.path, packed, unpacked)
    for sheet in openpyxl.load_workbook(file.stream, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # Some writers state too small a size.
        yield sheet.title, sheet.iter_rows(values_only=True)


def _xls(file: InputFile) -> Iterator[tuple[str, Iterable[Any]]]:
    for sheet in xlrd.open_workbook(file_contents=file.stream.read(), ragged_rows=True):
        yield sheet.name, map(sheet.row_values, range(sheet.nrows))


def _sheet_cells(sheet: str, rows: Iterable[Any]) -> Cells:
    try:
        for number, row in enumerate(rows, start=1):
            if number > _MAX_ROWS:
                raise ValueError(f"it has more than {_MAX_ROWS:,} rows")
            yield f"{sheet}, row {number}", list(map(_text, row))
    except Exception as error:
        raise UserError(f"{sheet} cannot be read: {error}") from None


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return "" if cell is None else str(cell)
