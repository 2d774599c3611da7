"""One exported record, and the clean-up that all formats share."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxverify.data.identifiers import find_doi, find_pmid
from jaxverify.data.input_file import MAX_RECORD_CHARACTERS, too_long
from jaxverify.data.records import Document, RecordId
from jaxverify.data.sentences import split_sentences
from jaxverify.errors import UserError

_NO_ABSTRACT = re.compile(
    r"(?i)\W*(no abstract( available| provided)?|abstract not available|n/?a|none|null|nan)\W*"
)
_INLINE_TAG = re.compile(r"(?i)</?(?:i|b|u|em|strong|italic|bold|sub|sup|inf|sc|scp)>")
_BLOCK_TAG = re.compile(r"(?i)</?(?:p|br|h[1-6]|sec|title|jats:\w+)\s*/?>")
_EXPONENT = re.compile(r"(?i)(?<=\d)<sup>(?=[-+\u2212]?\d)")
_CHARACTER_REFERENCE = re.compile(r"&#?\w+;")
_RETRACTED_TITLE = re.compile(
    r"(?i:^\W*retracted(?: article| chapter| paper| publication)?\s*(?:[:\])]|[-\u2013\u2014] ))"
    r"|^\W*RETRACTED\s+[A-Z]?[a-z]|(?i:[(\[]retracted(?: article| publication)?[.)\]])"
)
_RETRACTED_NOTE = re.compile(
    r"(?im)(?:^|[;.(]\s*)(?:retracted publication|retraction in|retracted\W*$)"
)


class Record(NamedTuple):
    origin: str
    document: Document
    named: bool = True
    """Whether the file itself gave the `doc_id`. One that we chose may be changed to be unique."""


class NotLiterature(UserError):
    """The file is of a kind that holds nothing to read. In a folder, it is passed over."""


def make_record(
    origin: str,
    *,
    title: str,
    abstract: str | Sequence[str],
    doc_id: RecordId | None = None,
    key: str = "",
    pmid: str = "",
    doi: str = "",
    date: str = "",
    types: Iterable[str] = (),
    notes: str = "",
    retracted: bool = False,
) -> Record:
    """An abstract that is already split is kept as it is. `key` stands in for a missing id."""
    parts = [abstract] if isinstance(abstract, str) else abstract
    if len(title) + sum(map(len, parts)) > MAX_RECORD_CHARACTERS:
        raise too_long(origin)
    if isinstance(abstract, str):
        title, abstract = " ".join(_without_markup(title).split()), _sentences(abstract)
    number, name = find_pmid(pmid), find_doi(doi)
    year = re.search(r"(?<!\d)(1[6-9]|20)\d\d", date)
    kinds = tuple(dict.fromkeys(kind for each in types if (kind := each.strip())))
    document = Document(
        doc_id
        if doc_id is not None
        else key or (number and int(number)) or name or _digest(title, *abstract),
        title,
        tuple(abstract),
        number,
        name,
        int(year[0]) if year else None,
        kinds,
        retracted
        or any(each.lower().startswith("retracted") for each in kinds)
        or bool(_RETRACTED_TITLE.search(title) or _RETRACTED_NOTE.search(notes)),
    )
    return Record(origin, document, doc_id is not None)


def _digest(*texts: str) -> str:
    return "record-" + hashlib.sha256(" ".join(texts).encode()).hexdigest()[:8]


def _sentences(abstract: str) -> list[str]:
    """A blank line ends a sentence, and a line break does not."""
    if _NO_ABSTRACT.fullmatch(abstract):
        return []
    paragraphs = re.split(r"\n[^\S\n]*\n", _without_markup(abstract))
    return [sentence for each in paragraphs for sentence in split_sentences(" ".join(each.split()))]


def _without_markup(text: str) -> str:
    """Only known tags go, since abstracts are full of `<`. 10<sup>5</sup> must not become 105."""
    text = _BLOCK_TAG.sub("\n\n", _INLINE_TAG.sub("", _EXPONENT.sub("^", text)))
    text = _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), text)
    return unicodedata.normalize("NFC", text)
