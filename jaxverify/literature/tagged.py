"""The formats with a tag at the start of each field: MEDLINE, RIS and Web of Science."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence

import rispy
from Bio import Medline

from jaxverify.data.input_file import MAX_RECORD_CHARACTERS, InputFile, too_long
from jaxverify.errors import UserError
from jaxverify.literature.record import Record, make_record

MEDLINE_START = re.compile(r"(PMID ?- +|PMC +- PMC)\d")
RIS_START = re.compile(r"TY {1,3}-( |$)", re.IGNORECASE)
WOS_START = re.compile(r"PT [A-Z]\s*$")

_PMID_START, _PMC_START = re.compile(r"PMID ?- "), re.compile(r"PMC +- ")
_MEDLINE_FIELD = re.compile(r"([A-Z]{2,4}) {0,2}-(?: +(.*)|$)")
_RIS_TAG = re.compile(r"([A-Z][A-Z0-9]) {2,3}-(?: |$)")
_LOOSE_RIS_TAG = re.compile(r"(?i)([A-Z][A-Z0-9]) {1,3}-(?: |$)")
_END = re.compile(r"(?i)ER\s*-?\s*$")
_RIS_TYPES = {
    "JOUR": "Journal Article",
    "BOOK": "Book",
    "CHAP": "Book Chapter",
    "THES": "Thesis",
    "CONF": "Conference Paper",
    "CPAPER": "Conference Paper",
    "RPRT": "Report",
}

_log = logging.getLogger(__name__)


def read_medline(file: InputFile) -> Iterator[Record]:
    # In PubMed Central's exports, not every record has a PMID.
    start = _PMC_START if _PMC_START.match(file.opening) else _PMID_START
    for origin, lines in _blocks(file, start):
        fields = Medline.read(map(_medline_line, lines))
        ids = [*fields.get("AID", ()), *re.findall(r"\S+ \[doi\]", fields.get("LID", ""))]
        yield make_record(
            origin,
            title=fields.get("TI") or " ".join(fields.get("BTI", ())) or fields.get("TT", ""),
            abstract=fields.get("AB", ""),
            pmid=fields.get("PMID", ""),
            doi=next((each for each in ids if each.endswith("[doi]")), ""),
            date=fields.get("DP", ""),
            types=fields.get("PT", ()),
            retracted="RIN" in fields,
        )


def _medline_line(line: str) -> str:
    """Restores the columns that an editor may have changed."""
    field = _MEDLINE_FIELD.match(line)
    return f"{field[1]:4}- {field[2] or ''}" if field else f"      {line.strip()}"


def read_ris(file: InputFile) -> Iterator[Record]:
    for origin, lines in _blocks(file, RIS_START, _END):
        tag = _RIS_TAG if _RIS_TAG.match(lines[0]) else _LOOSE_RIS_TAG
        lines = [f"{m[1].upper()}  - {e[m.end() :]}" if (m := tag.match(e)) else e for e in lines]
        fields = _Fields([*lines, "ER  - "], rispy.RisParser)
        kinds = (
            fields.first("M3") if not fields.first("M3").startswith(("10.", "http", "doi")) else ""
        )
        yield make_record(
            origin,
            title=fields.first("TI", "T1", "CT", "BT"),
            abstract=fields.first("AB", "N2"),
            pmid=_ris_pmid(fields),
            doi=fields.first("DO", "DI")
            or _first_match(r"doi\.org/\S+|^10\.\S+", fields, "L2 L3 M3 UR"),
            date=fields.first("PY", "Y1", "DA"),
            types=kinds.split(";") if kinds else [_RIS_TYPES.get(fields.first("TY").upper(), "")],
            notes=fields.every("N1 PT"),
        )


def read_web_of_science(file: InputFile) -> Iterator[Record]:
    for origin, lines in _blocks(file, WOS_START, _END):
        fields = _Fields([*lines, "ER"], rispy.WokParser)
        yield make_record(
            origin,
            title=fields.first("TI"),
            abstract=fields.first("AB"),
            pmid=fields.first("PM") or _first_match(r"MEDLINE:\d+", fields, "UT"),
            doi=fields.first("DI"),
            date=fields.first("PY", "EA"),
            types=fields.first("DT").split(";"),
        )


class _Fields:
    """One record's values by tag. Were they mapped to names, rispy would drop repeated ones."""

    def __init__(self, lines: Sequence[str], parser: type[rispy.RisParser]) -> None:
        mapping = {parser.START_TAG: "start", parser.UNKNOWN_TAG: "values"}
        reader = parser(mapping=mapping, list_tags=[], delimiter_tags_mapping={}, ignore=["UK"])
        (entry,) = reader.parse_lines(iter(lines))
        self._values: Mapping[str, list[str]] = {
            parser.START_TAG: [entry["start"]],
            **entry.get("values", {}),
        }

    def first(self, *tags: str) -> str:
        """The whole text of the first of these tags that has any."""
        texts = (" ".join(self._values.get(tag, ())).strip() for tag in tags)
        return next(filter(None, texts), "")

    def every(self, tags: str) -> str:
        return "\n".join(line for tag in tags.split() for line in self._values.get(tag, ()))


def _ris_pmid(fields: _Fields) -> str:
    """RIS has no tag for it, and a bare number is a PMID only if its database says so."""
    source = fields.every("DB DP UR").lower()
    tags = ["PM"]
    tags += ["C5"] if "embase" in source else []
    tags += ["C2"] if "scopus" in source else []
    if (
        re.search(r"(?im)^(nlm|pubmed|(ovid )?medline)", fields.every("DB DP"))
        and "embase" not in source
    ):
        tags += ["AN", "ID"] if "ovid" in source else ["AN"]
    labelled = r"(?:PMID|MEDLINE):? ?\d+|(?<=nih\.gov/)pubmed/\d+|pubmed\.ncbi\S+/\d+"
    return (
        fields.first(*tags)
        or _first_match(labelled, fields, "AN U2 UR")
        or _first_match(r"^PMID:? ?\d+", fields, "N1 M1")
    )


def _first_match(pattern: str, fields: _Fields, tags: str) -> str:
    match = re.search(pattern, fields.every(tags), re.MULTILINE)
    return match[0] if match else ""


def _blocks(
    file: InputFile, start: re.Pattern[str], end: re.Pattern[str] | None = None
) -> Iterator[tuple[str, list[str]]]:
    """Each record's lines, without the blank ones and the last. Parsers get one at a time."""
    origin, block, size = "", list[str](), 0
    for number, line in enumerate(file.lines(), start=1):
        starts, ends = start.match(line), end and end.match(line)
        if (starts or ends) and block:
            yield origin, block
            block = []
        elif ends:
            raise UserError(f"{file.origin(number)}: a record ends here that has no first line")
        if starts:
            origin, size = file.origin(number), 0
        if (starts or block) and line.strip():
            block.append(line.rstrip())
            if (size := size + len(line)) > MAX_RECORD_CHARACTERS:
                raise too_long(origin)
    if block:
        if end:
            _log.warning("%s: the last record has no ER line, so it may be cut short.", origin)
        yield origin, block
