"""Named fields from JSON Lines, a delimited file or a workbook, as people save them."""

import csv
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from jaxverify.data.cells import Cells, delimited_cells, is_workbook, sheets
from jaxverify.data.input_file import InputFile, open_input
from jaxverify.data.records import RecordId
from jaxverify.errors import UserError

Columns = Mapping[str, Sequence[str]]
"""Each field's names, the preferred one first. Case, spaces and punctuation do not matter."""

# The first is in no text, so it reads a table with one column.
_DELIMITERS = "\x1f,;\t|"
_ROWS_ABOVE_HEADER = 50


class MissingColumns(UserError):
    """No row of the file is a header with the required names."""


class Row(NamedTuple):
    origin: str
    fields: Mapping[str, Any]
    """Text from a table, and any value from JSON. An empty cell is left out."""
    from_table: bool = False

    def text(self, name: str) -> str:
        if isinstance(value := self.fields.get(name, ""), list | dict | bool):
            raise UserError(f"{self.origin}: `{name}` must be text, not {type(value).__name__}")
        return str(value)

    def id(self, name: str) -> RecordId | None:
        value = self.fields.get(name)
        if isinstance(value, bool) or not isinstance(value, str | int | None):
            raise UserError(f"{self.origin}: `{name}` must be a string or an integer")
        return cell_id(value) if self.from_table and isinstance(value, str) else value


def cell_id(cell: str) -> RecordId:
    """A cell has no type, so a plain whole number is an integer, as it would be in JSON."""
    number = re.fullmatch(r"(0|[1-9][0-9]{0,14})(\.0)?", cell)
    return int(number[1]) if number else cell


def simplified(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def read_rows(path: Path, columns: Columns, required: Collection[str]) -> Iterator[Row]:
    with open_input(path) as file:
        yield from rows_of(file, columns, required)


def is_json(file: InputFile) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*["}]', file.opening))


def rows_of(file: InputFile, columns: Columns, required: Collection[str]) -> Iterator[Row]:
    """Tells the format by the content, and skips a title above the header and empty rows."""
    header = _Header(columns, required)
    if is_workbook(file):
        return _workbook_rows(file, header)
    if is_json(file):
        return itertools.starmap(header.row, _json_objects(file))
    return _delimited_rows(file, header)


def row_of(
    origin: str, record: Mapping[str, Any], columns: Columns, required: Collection[str]
) -> Row:
    return _Header(columns, required).row(origin, record)


class _Header:
    def __init__(self, columns: Columns, required: Collection[str]) -> None:
        self._names = {field: list(map(simplified, names)) for field, names in columns.items()}
        self.required = required
        self._keys: list[str] | None = None
        self._places: dict[str, int] = {}

    def places(self, cells: Iterable[str]) -> dict[str, list[int]]:
        """Where each field's most preferred name is."""
        found: dict[str, list[int]] = {}
        for place, cell in enumerate(cells):
            found.setdefault(simplified(cell), []).append(place)
        return {
            field: found[name]
            for field, names in self._names.items()
            if (name := next((each for each in names if each in found), None))
        }

    def names(self, field: str, cell: str) -> bool:
        return len(cell) < 50 and simplified(cell) in self._names[field]

    def fits(self, cells: Iterable[str]) -> bool:
        return self.places(cells).keys() >= set(self.required)

    def best(self, rows: Iterable[tuple[Any, list[str]]]) -> tuple[Any, list[str]] | None:
        """The first that names the most fields. A title may name one, as in "Claims"."""
        fitting = (each for each in rows if self.fits(each[1]))
        return max(
            fitting, key=lambda each: (len(self.places(each[1])), len(each[1])), default=None
        )

    def unique_places(self, origin: str, cells: Sequence[str]) -> dict[str, int]:
        places = self.places(cells)
        for first, *others in places.values():
            if others:
                raise UserError(f"{origin}: two columns are named {cells[first]!r}; rename one")
        return {field: first for field, (first,) in places.items()}

    def row(self, origin: str, record: Mapping[str, Any]) -> Row:
        """Lines of JSON mostly have the same keys as the line before."""
        if (keys := list(record)) != self._keys:
            self._keys, self._places = keys, self.unique_places(origin, list(map(str, keys)))
        if missing := [each for each in self.required if each not in self._places]:
            raise UserError(f"{origin}: missing required field `{missing[0]}`")
        values = {field: record[keys[place]] for field, place in self._places.items()}
        return Row(origin, {field: each for field, each in values.items() if each is not None})

    def missing(self, file: InputFile) -> MissingColumns:
        names = " and ".join(f"`{each}`" for each in self.required)
        return MissingColumns(f"{file.path}: found no header row that names {names}")


def _json_objects(file: InputFile) -> Iterator[tuple[str, dict[str, Any]]]:
    origin = str(file.path)
    try:
        if file.opening.startswith("["):
            with file.text() as text:
                records = msgspec.json.decode(text.read(), type=list[dict[str, Any]])
            yield from ((f"{origin}, record {n}", each) for n, each in enumerate(records, start=1))
            return
        for number, line in enumerate(file.lines(), start=1):
            if line.strip():
                origin = file.origin(number)
                yield origin, msgspec.json.decode(line, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise UserError(f"{origin}: {error}") from None


def _delimited_rows(file: InputFile, header: _Header) -> Iterator[Row]:
    lines = (each for each in enumerate(file.lines(), start=1) if each[1].strip())
    found = header.best(
        ((number, delimiter), next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in itertools.islice(lines, _ROWS_ABOVE_HEADER)
        if len(line) < csv.field_size_limit()
        for delimiter in _DELIMITERS
    )
    if not found:
        raise header.missing(file)
    (number, delimiter), names = found
    cells = delimited_cells(file, delimiter, number, len(names))
    return _table_rows(file.origin(number), names, cells, header, delimiter)


def _workbook_rows(file: InputFile, header: _Header) -> Iterator[Row]:
    """From every sheet that has the header."""
    any_found = False
    for cells in sheets(file):
        top = list(itertools.islice(cells, _ROWS_ABOVE_HEADER))
        if found := header.best(top):
            any_found = True
            yield from _table_rows(
                *found, itertools.chain(top[top.index(found) + 1 :], cells), header
            )
    if not any_found:
        raise header.missing(file)


def _table_rows(
    header_origin: str, names: list[str], rows: Cells, header: _Header, delimiter: str = ""
) -> Iterator[Row]:
    places = header.unique_places(header_origin, names)

    def is_header(cells: Sequence[str]) -> bool:
        return all(
            at < len(cells) and header.names(field, cells[at]) for field, at in places.items()
        )

    for origin, cells in rows:
        # The header comes again where exports were joined end to end.
        if is_header(cells):
            continue
        if not any(map(str.strip, cells)):
            continue
        if delimiter and any(map(str.strip, cells[len(names) :])):
            raise UserError(
                f"{origin}: {len(cells)} cells under a header of {len(names)}; "
                f"put quotation marks around text that holds {delimiter!r}"
            )
        values = {
            field: cells[place].strip() for field, place in places.items() if place < len(cells)
        }
        yield Row(origin, {field: each for field, each in values.items() if each}, from_table=True)
