"""Whole documents: plain text, Markdown and PDF. Each file is one record."""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator

lazy from markdown_it import MarkdownIt

from jaxverify.data.identifiers import DOI, find_doi
from jaxverify.data.input_file import MAX_RECORD_CHARACTERS, InputFile, too_long
from jaxverify.errors import UserError
from jaxverify.literature.record import NotLiterature, Record, make_record

_TITLE_CHARACTERS = 250
_FRONT_MATTER = re.compile(r"\A---\n(.*?)\n(?:---|\.\.\.)\n", re.DOTALL)

_log = logging.getLogger(__name__)


def read_text(file: InputFile) -> Iterator[Record]:
    text = _joined(file, file.lines())
    yield make_record(
        str(file.path), title=_first_line(text, file), abstract=text, key=file.path.name
    )


def read_markdown(file: InputFile) -> Iterator[Record]:
    """Headings, list items and table rows each end a sentence. The first heading is the title."""
    text, settings = _joined(file, file.lines()), dict[str, str]()
    if front := _FRONT_MATTER.match(text):
        text = text[front.end() :]
        settings = dict(re.findall(r"""(?m)^(\w+): *["']?(.*?)["']?$""", front[1]))
    title, blocks, opener = settings.get("title", ""), list[str](), ""
    for token in MarkdownIt().enable("table").parse(text):
        parts = token.children or [token]
        words = "".join(" " if each.type.endswith("break") else each.content for each in parts)
        if opener == "heading_open" and not (title or blocks):
            title = words
        elif token.type == "tr_open":
            blocks.append("")
        elif opener in ("td_open", "th_open"):
            blocks[-1] += f"; {words}" if blocks[-1] else words
        elif words:
            blocks.append(words)
        opener = token.type
    yield make_record(
        str(file.path),
        title=title or file.path.stem,
        abstract="\n\n".join(blocks),
        key=file.path.name,
        doi=settings.get("doi", ""),
        pmid=settings.get("pmid", ""),
        date=settings.get("year") or settings.get("date", ""),
    )


def read_pdf(file: InputFile) -> Iterator[Record]:
    try:
        import pypdfium2
    except ImportError:
        raise UserError(f'{file.path} is a PDF; to read it: pip install "jaxverify[pdf]"') from None

    pages: list[str] = []

    def read_pages(pdf: pypdfium2.PdfDocument) -> Iterator[str]:
        for page in pdf:
            with contextlib.closing(page):
                # PDFium marks a hyphen at which a word was broken across lines.
                text = re.sub("[\x02\ufffe\xad]\\s*", "", page.get_textpage().get_text_range())
            pages.append("\n".join(text.splitlines()) + "\n")
            yield pages[-1]

    try:
        with pypdfium2.PdfDocument(file.stream.read()) as pdf:
            text, title = _joined(file, read_pages(pdf)), pdf.get_metadata_value("Title")
    except pypdfium2.PdfiumError as error:
        raise UserError(f"{file.path} is a PDF that cannot be read: {error}") from None
    if not text.strip():
        raise NotLiterature(f"{file.path} has no text layer; run OCR on it first")
    if blank := sum(not each.strip() for each in pages):
        _log.warning("%s: %d of %d pages have no text layer.", file.path, blank, len(pages))
    # With several on the first page, some are other papers'.
    dois = {str(find_doi(each)) for each in DOI.findall(pages[0])}
    yield make_record(
        str(file.path),
        title=title
        if len(title.split()) > 2 and not re.search(r"\.\w{3,4}$", title)
        else _first_line(text, file),
        abstract=text,
        key=file.path.name,
        doi=dois.pop() if len(dois) == 1 else "",
    )


def _joined(file: InputFile, parts: Iterable[str]) -> str:
    kept, size = [], 0
    for part in parts:
        kept.append(part)
        if (size := size + len(part)) > MAX_RECORD_CHARACTERS:
            raise too_long(file.path)
    return "".join(kept)


def _first_line(text: str, file: InputFile) -> str:
    """It stays in the text too, since it may be a sentence rather than a title."""
    line = text.strip().partition("\n")[0]
    return line if 0 < len(line) <= _TITLE_CHARACTERS else file.path.stem
