"""The stored index: a Tantivy index of passages and entries, mapped rather than loaded."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
import tantivy

from jaxverify.data.records import Document
from jaxverify.errors import UserError
from jaxverify.literature.catalogue import Entry
from jaxverify.literature.sources import INDEX_MARKER
from jaxverify.retrieval.search import Standing
from jaxverify.retrieval.terms import inverse_frequency, stems

FORMAT_VERSION = 1
SEGMENTS = "segments"
EVERY_ENTRY = "*"

# Tantivy's BM25 has the factor k1 + 1, which ours in memory leaves out.
_SCALE = 2.2
_RANKS_TOLD_APART = 100


def schema() -> tantivy.Schema:
    """A row is a passage. A document's first row also has its names, and holds its entry."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("key", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_text_field("names", tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field("entry", stored=True)
    return builder.build()


class _Marker(msgspec.Struct):
    format_version: int


class StoredIndex:
    """Sees the index as it was on opening, whatever is added later."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with self._reading():
            marker = msgspec.json.decode((folder / INDEX_MARKER).read_bytes(), type=_Marker)
            if marker.format_version > FORMAT_VERSION:
                raise UserError(
                    f"{folder} has format version {marker.format_version}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade jaxverify."
                )
            self.tantivy = tantivy.Index.open(str(folder / SEGMENTS))
            self.tantivy.config_reader("manual")
            self._schema, self._searcher = self.tantivy.schema, self.tantivy.searcher()

    def __len__(self) -> int:
        with self._reading():
            return self._searcher.search(self._term("names", EVERY_ENTRY), 1).count  # type: ignore[attr-defined]

    def lookup(self, name: str) -> Entry | None:
        return next(iter(self._entries(name, 1)), None)

    def everything(self, most: int) -> list[Document] | None:
        """None if there are more documents than that."""
        entries = self._entries(EVERY_ENTRY, most + 1)
        return [each.document for each in entries] if len(entries) <= most else None

    def scored(self, claim: str, count: int) -> list[tuple[Document, float]]:
        """The best documents, each with the score of its best passage."""
        found = ((self.lookup(f"id:{key}"), score) for key, score in self._scores(claim, count))
        return [(entry.document, score) for entry, score in found if entry]

    def idf(self, term: str) -> float:
        with self._reading():
            frequency, rows = self._searcher.doc_freq("terms", term), self._searcher.num_docs
        return float(inverse_frequency(min(frequency, rows), rows))

    def standing(self, claim: str, document: Document) -> Standing:
        others = [s for key, s in self._scores(claim, _RANKS_TOLD_APART) if key != document.key]
        only_it = tantivy.Query.const_score_query(self._term("key", document.key), 0.0)
        hits = self._search(self._query(claim).and_must_match(only_it), 1)
        score = hits[0][0] / _SCALE if hits else 0.0
        return Standing(score, max(others, default=0.0), sum(each > score for each in others))

    def _scores(self, claim: str, count: int) -> list[tuple[str, float]]:
        query, limit = self._query(claim), count
        while True:
            hits, best = self._search(query, limit), dict[str, float]()
            for score, row in hits:
                best.setdefault(row["key"][0], score / _SCALE)
            # One long paper's passages can fill the list.
            if len(best) >= count or len(hits) < limit:
                return list(best.items())[:count]
            limit *= 4

    def _query(self, claim: str) -> tantivy.Query:
        terms = [self._term("terms", each) for each in stems([claim])[0]]
        return tantivy.Query.boolean_query([(tantivy.Occur.Should, each) for each in terms])

    def _term(self, field: str, text: str) -> tantivy.Query:
        return tantivy.Query.term_query(self._schema, field, text, "freq")

    def _entries(self, name: str, limit: int) -> list[Entry]:
        hits = self._search(self._term("names", name), limit)
        with self._reading():
            return [msgspec.json.decode(row["entry"][0], type=Entry) for _, row in hits]

    def _search(self, query: tantivy.Query, limit: int) -> list[tuple[float, tantivy.Document]]:
        with self._reading():
            limit = min(limit, self._searcher.num_docs + 1)
            hits = self._searcher.search(query, limit, count=False).hits
            return [(score, self._searcher.doc(address)) for score, address in hits]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A panic in Rust arrives as a BaseException of a class that cannot be imported.
            if isinstance(error, ValueError) or type(error).__name__ == "PanicException":
                raise UserError(f"the index {self.folder} cannot be read: {error}") from None
            raise
