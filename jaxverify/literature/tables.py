"""Records as rows: JSON Lines as SciFact and BEIR have it, and databases' tables."""

import itertools
import re
import unicodedata
from collections.abc import Iterator

from jaxverify.data.cells import NoWorkbook
from jaxverify.data.input_file import InputFile
from jaxverify.data.rows import Columns, MissingColumns, Row, is_json, rows_of, simplified
from jaxverify.errors import UserError
from jaxverify.literature.record import NotLiterature, Record, make_record

_COLUMNS: Columns = {
    "doc_id": ("doc_id", "id"),
    "title": ("title", "article title", "document title", "item title", "primary title"),
    "abstract": ("abstract", "abstract note", "abstract text", "abstracts", "text", "contents"),
    "pmid": ("pmid", "pubmed id", "medline pmid"),
    "doi": ("doi", "item doi", "doi link", "doi url"),
    "year": ("year", "publication year", "pub year", "publication date", "date"),
    "type": ("publication types", "document type", "publication type", "item type", "type"),
    "retracted": ("retracted", "is retracted"),
    "notes": ("extra", "notes"),
}
# In Web of Science's tables, ID holds keywords.
_TAGS: Columns = {
    "title": ("TI",),
    "abstract": ("AB",),
    "pmid": ("PM", "PMID"),
    "doi": ("DI", "DO"),
    "year": ("PY",),
    "type": ("DT",),
}
_HEADERS: list[tuple[Columns, tuple[str, ...]]] = [
    (_TAGS, ("abstract", "title")),
    (_COLUMNS, ("abstract", "title")),
    *((_COLUMNS, ("abstract", each)) for each in ("doc_id", "pmid", "doi")),
    # The rest have no abstracts, and are read so as to say so.
    *((_COLUMNS, ("title", "year", each)) for each in ("pmid", "doi")),
    (_TAGS, ("title", "year")),
]
# In prose, these could be a heading or a list of words.
_WEAK_HEADERS: list[tuple[Columns, tuple[str, ...]]] = [
    (_COLUMNS, ("abstract",)),
    (_COLUMNS, ("title",)),
]
_NOT_RETRACTED = ("", "0", "00", "false", "no", "n", "none", "na")


def read_table(file: InputFile, *, may_be_prose: bool) -> Iterator[Record] | None:
    """None if the file has no header."""
    if is_json(file):
        return _json_records(file)
    for columns, required in _HEADERS + _WEAK_HEADERS * (not may_be_prose):
        try:
            return map(_record, _started(rows_of(file, columns, required)))
        except MissingColumns:
            continue
        except NoWorkbook as error:
            raise NotLiterature(error) from None
    return None


def _started(rows: Iterator[Row]) -> Iterator[Row]:
    """Reads the first row now, so that a file of another kind is found out at once."""
    return itertools.chain(list(itertools.islice(rows, 1)), rows)


def _json_records(file: InputFile) -> Iterator[Record]:
    try:
        rows = _started(rows_of(file, _COLUMNS, ()))
    except UserError as error:
        raise NotLiterature(error) from None
    for place, row in enumerate(rows):
        if not row.fields.keys() & {"abstract", "title"}:
            kind = UserError if place else NotLiterature
            raise kind(f"{row.origin}: missing required field `abstract`")
        yield _record(row)


def _record(row: Row) -> Record:
    notes = " ".join(map(str, _listed(row.fields.get("notes"))))
    abstract = row.fields.get("abstract", "")
    if not all(isinstance(each, str) for each in _listed(abstract)):
        raise UserError(f"{row.origin}: `abstract` must be text, or a list of sentences")
    return make_record(
        row.origin,
        title=row.text("title"),
        abstract=abstract,
        doc_id=row.id("doc_id"),
        pmid=_pmid(row, notes),
        doi=row.text("doi"),
        date=str(row.fields.get("year", "")),
        types=[kind for each in _listed(row.fields.get("type")) for kind in str(each).split(";")],
        notes=notes,
        retracted=simplified(str(row.fields.get("retracted", ""))) not in _NOT_RETRACTED,
    )


def _pmid(row: Row, notes: str) -> str:
    """Undoes a spreadsheet's number format. Zotero keeps the PMID among its notes."""
    cell = unicodedata.normalize("NFKC", row.text("pmid"))
    if re.fullmatch(r"\d{1,3}([,.' ]\d{3})+", cell):
        return re.sub(r"\D", "", cell)
    if number := re.fullmatch(r"(?i)(\d)[.,](\d+)E\+?(\d\d?)", cell):
        if len(number[2]) < int(number[3]):
            raise UserError(f"{row.origin}: the PMID {cell} was rounded; format its column as text")
        return number[1] + number[2][: int(number[3])]
    in_notes = re.search(r"(?m)^PMID: ?\d+", notes)
    return cell or (in_notes[0] if in_notes else "")


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value is None else [value]
