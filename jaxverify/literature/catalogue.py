"""Gathers records so that each paper is there once, under every name that it came with."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from jaxverify.data.identifiers import find_doi, find_pmid
from jaxverify.data.records import Document, RecordId
from jaxverify.errors import UserError
from jaxverify.literature.record import Record

_log = logging.getLogger(__name__)


class Entry(NamedTuple):
    document: Document
    names: tuple[str, ...]
    """Such as `id:7`, `pmid:42` and `doi:10.1000/182`. The first is the document's own id."""

    @property
    def shared_names(self) -> list[str]:
        """Those that mean the same paper in any library."""
        return [each for each in self.names if not each.startswith("id:")]


def names_of(citation: RecordId) -> list[str]:
    """What a claim may mean by an item of its `doc_ids`, the likeliest first."""
    return [f"id:{citation}", *_identifiers(citation, citation)]


def merged(entries: Sequence[Entry]) -> Entry:
    """The first one's id and details, the longest text, and retracted if any of them is."""
    documents = [each.document for each in entries]
    details = {name: value for each in reversed(documents) for name, value in each.details.items()}
    details["title"] = next(filter(None, (each.title for each in documents)), "")
    sentences = max((each.sentences for each in documents), key=lambda each: sum(map(len, each)))
    names = dict.fromkeys(name for each in entries for name in each.names)
    return Entry(dataclasses.replace(documents[0], sentences=sentences, **details), tuple(names))


def clash(doc_id: RecordId, first: str, second: str) -> UserError:
    return UserError(
        f"doc_id {doc_id!r} names one document in {first} and another in {second}; "
        "give each its own id"
    )


class FreeIds:
    """Makes ids unique with a suffix: `smith2020`, `smith2020-2`, and so on."""

    def __init__(self) -> None:
        self._last: dict[RecordId, int] = {}

    def choose(self, wanted: RecordId, is_taken: Callable[[str], object]) -> RecordId:
        doc_id = wanted
        while is_taken(str(doc_id)):
            self._last[wanted] = self._last.get(wanted, 1) + 1
            doc_id = f"{wanted}-{self._last[wanted]}"
        return doc_id


class Catalogue:
    """`stored` looks a name up among earlier entries. Those that a record matches are taken in."""

    def __init__(self, stored: Callable[[str], Entry | None] = lambda _: None) -> None:
        self.entries: dict[str, Entry] = {}
        self.taken_in: dict[str, Entry] = {}
        """The stored entries that were matched, as they were."""
        self.repeats = 0
        self._stored, self._free_ids = stored, FreeIds()
        self._keys: dict[str, str] = {}
        self._origins: dict[str, str] = {}

    def lookup(self, name: str) -> Entry | None:
        return self.entries[self._keys[name]] if name in self._keys else self._stored(name)

    def add(self, record: Record) -> None:
        document = record.document
        names = (*_identifiers(document.pmid, document.doi), _fingerprint(record))
        same = {e.document.key: e for name in names if (e := self.lookup(name))}
        holder = self.lookup(f"id:{document.key}")
        if holder and holder.document.key not in same:
            if record.named:
                raise clash(
                    document.doc_id,
                    self._origins.get(holder.document.key, "the index"),
                    record.origin,
                )
            doc_id = self._free_ids.choose(document.doc_id, lambda key: self.lookup(f"id:{key}"))
            document = dataclasses.replace(document, doc_id=doc_id)

        entry = Entry(document, (f"id:{document.key}", *names))
        if same:
            self.repeats += 1
            self.taken_in |= {key: each for key, each in same.items() if key not in self.entries}
            entry = merged([*same.values(), entry])
            for key in same.keys() - {entry.document.key}:
                self.entries.pop(key, None)
        key = entry.document.key
        self.entries[key] = entry
        self._origins.setdefault(key, record.origin)
        self._keys |= dict.fromkeys(entry.names, key)

    def add_all(self, records: Iterable[Record]) -> None:
        for record in records:
            self.add(record)
        if self.repeats:
            _log.info("%d records repeat a paper, which counts once.", self.repeats)


def _identifiers(pmid: object, doi: object) -> list[str]:
    found = {"pmid": pmid and find_pmid(pmid), "doi": doi and find_doi(doi)}
    return [f"{kind}:{each}".lower() for kind, each in found.items() if each]


def _fingerprint(record: Record) -> str:
    """Finds a record again that has no PMID or DOI. Different given ids mean different papers."""
    document = record.document
    identity = document.key if record.named else str(document.pmid or document.doi or "")
    text = "\n".join((identity, document.title, *document.sentences))
    return f"text:{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:24]}"
