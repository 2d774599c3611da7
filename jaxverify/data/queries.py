"""The claims that a user wants checked. Gold fields in their files are never used."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from jaxverify.data.cells import is_workbook
from jaxverify.data.input_file import InputFile, open_input
from jaxverify.data.records import RecordId
from jaxverify.data.rows import Columns, MissingColumns, Row, cell_id, is_json, row_of, rows_of
from jaxverify.errors import UserError, errors_from

_COLUMNS: Columns = {
    "claim": ("claim", "claims", "claim text", "statement"),
    "id": ("id", "claim id"),
    "doc_ids": ("doc_ids", "doc_id"),
    "pmids": ("pmids", "pmid", "pubmed id"),
    "dois": ("dois", "doi"),
}
# A DOI may hold a semicolon, as in 10.1002/(SICI)1097-0258(19980430)17:8<857::AID-SIM777>3.0.CO;2-E
_SEPARATOR = re.compile(
    r"[,|\n]|(?<!\.CO);|(?<=\d) +(?=\d+(?: |$))| +(?=10\.\d+/|https?:)", re.IGNORECASE
)


@dataclass(frozen=True)
class Query:
    claim: str
    id: RecordId | None = None
    """By default, the claim's place among those checked together, counted from 1."""
    doc_ids: tuple[RecordId, ...] | None = None
    """If given, the claim is checked against just these documents: ids, PMIDs or DOIs."""
    origin: str | None = field(default=None, compare=False, repr=False)
    """Where the claim was read from, for error messages."""


def to_query(claim: str | Query | Mapping[str, Any], origin: str) -> Query:
    """A mapping has the fields of a line in a claims file."""
    if isinstance(claim, str):
        return Query(claim, origin=origin)
    if isinstance(claim, Query):
        origin, claim = claim.origin or origin, vars(claim)
    if not isinstance(claim, Mapping):
        raise UserError(
            f"{origin}: expected text, a Query or a mapping, not {type(claim).__name__}"
        )
    return _query(row_of(origin, claim, _COLUMNS, ["claim"]))


def read_queries(path: Path) -> list[Query]:
    """Reads JSON Lines, a table or, from a `.txt` file with no header, one claim per line."""
    with open_input(path) as file:
        queries = list(_queries(file))
    if not queries:
        raise UserError(f"{path} holds no claims")
    return queries


def _queries(file: InputFile) -> Iterator[Query]:
    try:
        yield from map(_query, rows_of(file, _COLUMNS, ["claim"]))
    except MissingColumns as error:
        is_text = file.path.suffix.lower() in (".txt", "") and not (
            is_workbook(file) or is_json(file)
        )
        if file.opening and not is_text:
            raise UserError(f"{error}. A file with one claim per line must end in .txt.") from None
        for number, line in enumerate(file.lines(), start=1):
            origin, text = file.origin(number), line.strip()
            if text.startswith("{"):
                raise UserError(
                    f"{origin}: JSON among plain lines; use one form or the other"
                ) from None
            if text:
                yield Query(text, origin=origin)


def _query(row: Row) -> Query:
    cited = {
        name: _citations(row, name) for name in ("doc_ids", "pmids", "dois") if name in row.fields
    }
    if "pmids" in cited:  # So that a PMID is not taken for another document's id.
        cited["pmids"] = [
            f"PMID:{each}" if str(each).isdigit() else each for each in cited["pmids"]
        ]
    doc_ids = tuple(each for listed in cited.values() for each in listed)
    return Query(
        row.text("claim"),
        row.id("id"),
        doc_ids if doc_ids or "doc_ids" in cited else None,
        row.origin,
    )


def _citations(row: Row, name: str) -> list[RecordId]:
    value = row.fields[name]
    if row.from_table:
        parts = _SEPARATOR.split(re.sub(r"(?i)\b(doi|pmid): +", r"\1:", value.strip("[]")))
        return [cell_id(part) for each in parts if (part := each.strip(" '\""))]
    with errors_from(row.origin):
        try:
            given = msgspec.convert(value, list[RecordId] | RecordId)
        except msgspec.ValidationError as error:
            raise UserError(f"`{name}`: {error}") from None
    return given if isinstance(given, list) else [given] * (given != "" or name == "doc_ids")
