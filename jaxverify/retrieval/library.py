"""A user's files and indexes, searched together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

from jaxverify.data.records import Document, RecordId
from jaxverify.errors import UserError
from jaxverify.literature.catalogue import Catalogue, Entry, clash, merged, names_of
from jaxverify.literature.record import Record
from jaxverify.literature.sources import is_index, read_sources
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever, above_ratio
from jaxverify.retrieval.search import Standing
from jaxverify.retrieval.stored import StoredIndex

Source = str | os.PathLike[str] | Document


class _Part(Protocol):
    def lookup(self, name: str) -> Entry | None: ...
    def everything(self, most: int) -> list[Document] | None: ...
    def scored(self, claim: str, count: int) -> list[tuple[Document, float]]: ...
    def idf(self, term: str) -> float: ...
    def standing(self, claim: str, document: Document) -> Standing: ...


class _InMemory(Retriever):
    def __init__(self, catalogue: Catalogue, config: RetrievalConfig) -> None:
        documents = {key: each.document for key, each in catalogue.entries.items()}
        super().__init__({key: each for key, each in documents.items() if each.has_text}, config)
        self.lookup = catalogue.lookup


class Library:
    """Implements `Searchable`. The files make one part, and each index another."""

    def __init__(self, sources: Source | Iterable[Source], config: RetrievalConfig) -> None:
        listed = [sources] if isinstance(sources, str | os.PathLike | Document) else sources
        given = [e if isinstance(e, Document) else Path(e).expanduser() for e in listed]
        indexes = [each for each in given if isinstance(each, Path) and is_index(each)]
        stored = [StoredIndex(each) for each in dict.fromkeys(indexes)]
        self._parts: list[_Part] = list(stored)
        catalogue = Catalogue(lambda name: next(_holders(name, stored), None))
        catalogue.add_all(_records(each for each in given if each not in indexes))
        if catalogue.entries:
            self._parts.append(_InMemory(catalogue, config))
        if all(part.everything(0) is not None for part in self._parts):
            raise UserError("the corpus has no document with an abstract")

    def cited(self, citation: RecordId) -> Document:
        """By id, PMID or DOI."""
        for name in names_of(citation):
            if found := list(_holders(name, self._parts)):
                first, *others = self._distinct([each.document for each in found])
                if others:
                    raise clash(citation, "one index", "a second")
                return first
        raise UserError(f"unknown doc_id {citation!r}: no document has this id, PMID or DOI")

    def top(self, claim: str, count: int, min_score_ratio: float = 0.0) -> list[Document]:
        scored = [each for part in self._parts for each in part.scored(claim, count)]
        scored.sort(key=lambda each: -each[1])
        return self._distinct(above_ratio(scored, min_score_ratio))[:count]

    def top_or_all(self, claim: str, count: int) -> list[Document]:
        """Each part gives its own best, since a small one's scores are lower than a large one's."""
        documents = []
        for part in self._parts:
            if (found := part.everything(count)) is None:
                found = [document for document, _ in part.scored(claim, count)]
            documents += found
        return self._distinct(documents)

    def idf(self, term: str) -> float:
        return max(part.idf(term) for part in self._parts)

    def standing(self, claim: str, document: Document) -> Standing:
        return max(part.standing(claim, document) for part in self._parts)

    def _distinct(self, documents: Sequence[Document]) -> list[Document]:
        """Joins what several parts know of one paper, such as that it is retracted."""
        if len(self._parts) == 1:
            return list(documents)
        papers: dict[str, Document] = {}
        for document in map(self._joined, documents):
            if papers.setdefault(document.key, document) != document:
                raise clash(document.doc_id, "one index", "a second")
        return list(papers.values())

    def _joined(self, document: Document) -> Document:
        own = _holders(f"id:{document.key}", self._parts)
        names = next(e for e in own if e.document == document).shared_names
        while True:
            found = [
                e for part in self._parts for name in sorted(names) if (e := part.lookup(name))
            ]
            entry = merged(found)
            if set(entry.shared_names) == set(names):
                return entry.document
            names = entry.shared_names


def _holders(name: str, parts: Iterable[_Part]) -> Iterator[Entry]:
    return filter(None, (part.lookup(name) for part in parts))


def _records(sources: Iterable[Path | Document]) -> Iterator[Record]:
    for source in sources:
        if isinstance(source, Document):
            yield Record("the documents passed in", source)
        else:
            yield from read_sources([source])
