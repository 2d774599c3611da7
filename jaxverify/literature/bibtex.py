"""BibTeX and BibLaTeX files."""

import logging
import re
from collections.abc import Iterator

import bibtexparser
from bibtexparser.model import (
    DuplicateBlockKeyBlock,
    DuplicateFieldKeyBlock,
    Entry,
    ParsingFailedBlock,
    String,
)
from pylatexenc.latex2text import LatexNodes2Text

from jaxverify.data.input_file import MAX_RECORD_CHARACTERS, InputFile, too_long
from jaxverify.errors import UserError
from jaxverify.literature.record import Record, make_record

# Databases write these as they are, though LaTeX would read a comment, a column or a space.
_MEANT_LITERALLY = re.compile(r"(?<!\\)[%&#]|(?<!\\)\$(?=\d[\d.,]*(?:\s|$))|(?<![\w.\\])~")
_SYMBOLS = {
    "textless": "<",
    "textgreater": ">",
    "textpm": "±",
    "textasciitilde": "~",
    "par": "\n\n",
}
_SYMBOL = re.compile(rf"\\({'|'.join(_SYMBOLS)})(?![A-Za-z])")
_DOLLAR = re.compile(r"(?<!\\)\$")
_LATEX = LatexNodes2Text(strict_latex_spaces=True)

# Its failures are reported below, in our own words.
logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
logging.getLogger("pylatexenc").setLevel(logging.CRITICAL)


def read_bibtex(file: InputFile) -> Iterator[Record]:
    # With no middleware, since that passes over entries with a repeated key or field.
    library = bibtexparser.parse_string("".join(file.lines()), parse_stack=[])
    strings = {each.key.lower(): each.value for each in library.blocks if isinstance(each, String)}
    for block in library.blocks:
        origin = file.origin((block.start_line or 0) + 1)
        while isinstance(block, DuplicateBlockKeyBlock | DuplicateFieldKeyBlock):
            block = block.ignore_error_block  # type: ignore[assignment]
        if isinstance(block, ParsingFailedBlock):
            raise UserError(
                f"{origin}: this BibTeX entry cannot be read; check its braces and commas"
            )
        if isinstance(block, Entry):
            if len(block.raw or "") > MAX_RECORD_CHARACTERS:
                raise too_long(origin)
            values = {
                each.key.lower(): strings.get(each.value.lower(), each.value)
                for each in reversed(block.fields)
            }
            yield _record(origin, block, values)


def _record(origin: str, entry: Entry, values: dict[str, str]) -> Record:
    def first(*names: str) -> str:
        value = next(filter(None, (values.get(each, "").strip() for each in names)), "")
        return value[1:-1] if value.startswith(("{", '"')) else value

    def identifier(*names: str) -> str:
        return re.sub(r"[{}\\]", "", first(*names))

    notes = identifier("note", "annote")
    in_notes = re.search(r"PMID:? ?\d+", notes)
    is_pubmed = identifier("eprinttype").lower() in ("pmid", "pubmed")
    try:
        title, abstract = _plain(first("title")), _plain(first("abstract"))
    except Exception:  # pylatexenc has no one type for its errors.
        raise UserError(f"{origin}: the LaTeX in this entry cannot be read") from None
    return make_record(
        origin,
        title=title,
        abstract=abstract,
        key=entry.key.strip(),
        pmid=identifier("pmid", "pubmed_id", "pubmed-id", "eprint" * is_pubmed)
        or (in_notes[0] if in_notes else ""),
        doi=identifier("doi") or identifier("url") * ("doi.org/" in first("url")),
        date=first("year", "date"),
        types=(identifier("document_type", "type") or entry.entry_type).split(";"),
        notes=notes,
        retracted="retracted" in first("pubstate").lower(),
    )


def _plain(latex: str) -> str:
    """Few abstracts hold a command, and those need no slow parse."""
    latex = re.sub(r"\\-(?!\w*\\)", "", latex)
    if "\\" not in latex:
        return latex.replace("{", "").replace("}", "")
    escaped = _MEANT_LITERALLY.sub(lambda m: "\u223c" if m[0] == "~" else f"\\{m[0]}", latex)
    if len(_DOLLAR.findall(escaped)) % 2:
        escaped = _DOLLAR.sub(r"\\$", escaped)
    escaped = escaped.replace(r"\textsuperscript", "<sup>")
    return _LATEX.latex_to_text(
        _SYMBOL.sub(lambda match: _SYMBOLS[match[1]].replace("~", "\u223c"), escaped)
    )
