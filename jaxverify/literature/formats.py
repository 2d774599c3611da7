"""Tells a file's format by its content, and reads it."""

import re
from collections.abc import Iterator
from pathlib import Path

from jaxverify.data.cells import is_workbook
from jaxverify.data.input_file import InputFile, open_input
from jaxverify.data.rows import is_json
from jaxverify.literature import prose, tagged
from jaxverify.literature.pubmed_xml import read_pubmed_xml
from jaxverify.literature.record import NotLiterature, Record
from jaxverify.literature.tables import read_table
lazy from jaxverify.literature.bibtex import read_bibtex

_MARKDOWN = (".md", ".markdown")
_PROSE = (".txt", ".text", "", *_MARKDOWN)
_NOTE_LINES = 10
_BIBTEX_START = re.compile(
    r"(?i)\s*@(?:\w+\s*[{(]\s*[^\s,]*\s*(?:,|$)|(?:comment|string|preamble)\s*\{)"
)
# These hold many papers, and must not pass for the text of one.
_OTHER_EXPORTS = {
    "PubMed's Abstract or Summary format; save as PubMed": r"\A1[.:] (?s:.*)\bPMID:\s+\d+",
    "EndNote's tagged format; export RIS": r"^%0 \w",
    "RefWorks' tagged format; export RIS": r"^RT \w.*\n[A-Z][A-Z0-9] ",
    "Scopus's plain text; export RIS or CSV": r"\AScopus\s+EXPORT DATE",
    "Ovid's or Cochrane's plain text; export RIS": r"^(<1>\s*$|Record #1 of \d+)",
}


def read_literature(path: Path) -> Iterator[Record]:
    with open_input(path) as file:
        yield from _records(file)


def _records(file: InputFile) -> Iterator[Record]:
    path = file.path
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if re.match(rb"\s*%PDF-", file.head):
        return prose.read_pdf(file)
    if not is_workbook(file):
        if not file.opening or "\0" in file.opening:
            raise NotLiterature(f"{path} is {'not text' if file.opening else 'empty'}")
        if re.match(r"<(\?xml|!DOCTYPE|Pubmed)", file.opening):
            return read_pubmed_xml(file)
        if not is_json(file) and suffix not in _MARKDOWN and (records := _tagged(file, suffix)):
            return records
    if suffix not in _MARKDOWN and (records := read_table(file, may_be_prose=suffix in _PROSE)):
        return records
    if is_workbook(file) or suffix not in _PROSE:
        raise NotLiterature(
            f"{path} is in no format that jaxverify reads. A table needs a column named "
            "`abstract`, and a paper's own text a name that ends in .txt or .md"
        )
    for name, pattern in _OTHER_EXPORTS.items():
        if re.search(pattern, file.opening, re.MULTILINE):
            raise NotLiterature(f"{path} is in {name}")
    return prose.read_markdown(file) if suffix in _MARKDOWN else prose.read_text(file)


def _tagged(file: InputFile, suffix: str) -> Iterator[Record] | None:
    """The first line that starts a record decides.

    An export may open with a note, but a paper or a table may quote a record further down.
    """
    lines = [each for each in file.opening.split("\n") if each.strip() and each[0] not in "%#"]
    for line in lines[: _NOTE_LINES if suffix in (*_PROSE, ".csv", ".tsv") else None]:
        if tagged.MEDLINE_START.match(line):
            return tagged.read_medline(file)
        if tagged.RIS_START.match(line):
            return tagged.read_ris(file)
        if tagged.WOS_START.match(line):
            return tagged.read_web_of_science(file)
        if _BIBTEX_START.match(line):
            return read_bibtex(file)
    return None
