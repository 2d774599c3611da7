"""PubMed's XML, read one record at a time. Nothing that it names is fetched."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from jaxverify.data.input_file import InputFile
from jaxverify.errors import UserError
from jaxverify.literature.record import NotLiterature, Record, make_record

# A record's authors and references can far outweigh its abstract.
_MAX_RECORD_XML = 20_000_000
_CHUNK = 2**16


def read_pubmed_xml(file: InputFile) -> Iterator[Record]:
    if not re.search(r"<Pubmed(Book)?Article", file.opening):
        raise NotLiterature(f"{file.path} is not PubMed's XML; from other sources, export RIS")
    if "<!ENTITY" in file.opening:
        raise UserError(f"{file.path} declares XML entities, which PubMed's files never do")
    parser: XMLPullParser = XMLPullParser(("end",))
    number = unfinished = 0
    try:
        with file.text() as text:
            chunk = text.read(_CHUNK).lstrip()
            while chunk:
                parser.feed(chunk)
                if (unfinished := unfinished + len(chunk)) > _MAX_RECORD_XML:
                    raise UserError(
                        f"{file.path}, record {number + 1}: over the limit of "
                        f"{_MAX_RECORD_XML:,} characters of XML a record"
                    )
                for *_, element in parser.read_events():
                    if isinstance(element, Element) and element.tag in (
                        "PubmedArticle",
                        "PubmedBookArticle",
                    ):
                        number, unfinished = number + 1, 0
                        yield _record(f"{file.path}, record {number}", element)
                        element.clear()
                chunk = text.read(_CHUNK)
        parser.close()
    except (ParseError, UnicodeError, RecursionError) as error:
        raise UserError(f"{file.path} is damaged XML: {error}") from None


def _record(origin: str, article: Element) -> Record:
    def first(*paths: str) -> str:
        return next(filter(None, (_text(article.find(each)) for each in paths)), "")

    sections = article.findall("*/Article/Abstract/AbstractText")
    sections += article.findall("BookDocument/Abstract/AbstractText")
    return make_record(
        origin,
        title=first(".//ArticleTitle", ".//BookTitle", ".//VernacularTitle"),
        abstract="\n\n".join(filter(None, map(_section, sections))),
        pmid=first("*/PMID"),
        # References have lists of ids too, further down.
        doi=first("*/ArticleIdList/ArticleId[@IdType='doi']", ".//ELocationID[@EIdType='doi']"),
        date=first(".//PubDate/Year", ".//PubDate/MedlineDate"),
        types=map(_text, article.iter("PublicationType")),
        retracted=article.find(".//CommentsCorrections[@RefType='RetractionIn']") is not None,
    )


def _section(element: Element) -> str:
    label, text = element.get("Label", ""), _text(element)
    return f"{label}: {text}" if text and label not in ("", "UNLABELLED") else text


def _text(element: Element | None) -> str:
    """With the text of all inline tags. A superscript keeps its tag, for `make_record` to judge."""
    if element is None:
        return ""
    for each in element.iter("sup"):
        each.text = f"<sup>{each.text or ''}"
    return " ".join("".join(element.itertext()).split())
