"""The claims that a user wants checked. Gold fields in their files are never used."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from jaxverify.data.jsonl import read_lines
from jaxverify.data.records import RecordId
from jaxverify.errors import UserError


@dataclass(frozen=True)
class Query:
    claim: str
    id: RecordId | None = None
    """By default, the claim's place among those checked together, counted from 1."""
    doc_ids: tuple[RecordId, ...] | None = None
    """If given, the claim is checked against just these documents."""
    origin: str | None = field(default=None, compare=False, repr=False)
    """Where the claim was read from, for error messages."""


class _Fields(msgspec.Struct):
    claim: str
    id: RecordId | None = None
    doc_ids: tuple[RecordId, ...] | RecordId | None = None


def to_query(claim: str | Query | Mapping[str, Any], origin: str | None = None) -> Query:
    """A mapping has the fields of a line in a claims file."""
    if isinstance(claim, str):
        return Query(claim, origin=origin)
    try:
        fields = msgspec.convert(vars(claim) if isinstance(claim, Query) else claim, _Fields)
    except msgspec.ValidationError as error:
        raise UserError(str(error)) from None
    # Other fields are ignored, but to ignore this one would search the whole corpus instead.
    if isinstance(claim, Mapping) and "doc_ids" not in claim:
        for name in claim:
            if re.fullmatch("doc[ _-]?ids?", str(name), re.IGNORECASE):
                raise UserError(
                    f"to check a claim against given documents, rename `{name}` `doc_ids`"
                )
    doc_ids = (fields.doc_ids,) if isinstance(fields.doc_ids, int | str) else fields.doc_ids
    return Query(fields.claim, fields.id, doc_ids, origin)


def read_queries(path: Path) -> list[Query]:
    """Reads JSON Lines or, from a `.txt` file, one claim per line."""
    if not (queries := list(_queries(path))):
        raise UserError(f"{path} holds no claims")
    return queries


def _queries(path: Path) -> Iterator[Query]:
    for origin, line in read_lines(path):
        if line.startswith("{"):
            try:
                yield to_query(msgspec.json.decode(line), origin)
            except (msgspec.DecodeError, UserError) as error:
                raise UserError(f"{origin}: {error}") from None
        elif path.suffix.lower() == ".txt":
            yield Query(line, origin=origin)
        else:
            raise UserError(
                f'{origin}: expected JSON such as {{"claim": "..."}}. '
                "A file with one claim per line must end in .txt."
            )
