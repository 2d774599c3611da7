"""JSON Lines input whose errors name the file and the line."""

from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from jaxverify.data.records import RecordId
from jaxverify.errors import UserError


def read_records[Line, Record](
    path: Path, schema: type[Line], build: Callable[[Line], tuple[RecordId, Record]]
) -> dict[str, Record]:
    """Reads one record per line, in order, keyed by id. Blank lines are skipped.

    Args:
        path: A UTF-8 file.
        schema: The fields and types that every line must have.
        build: Gives a line's id and record, or raises ValueError with the cause.
    """
    decoder = msgspec.json.Decoder(schema)
    records: dict[str, Record] = {}
    for origin, line in read_lines(path):
        try:
            record_id, record = build(decoder.decode(line))
            if str(record_id) in records:
                raise ValueError(f"id {record_id!r} is already used by an earlier line")
        except (ValueError, msgspec.DecodeError) as error:
            raise UserError(f"{origin}: {error}") from None
        records[str(record_id)] = record
    return records


def read_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its file and number as an error would give them."""
    for number, raw in enumerate(path.read_bytes().splitlines(), start=1):
        origin = f"{path}, line {number}"
        try:
            text = raw.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise UserError(f"{origin}: not UTF-8 text; save it as UTF-8") from None
        if text:
            yield origin, text
