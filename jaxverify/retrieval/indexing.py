"""Makes or extends a stored index. Until the one commit at the end, readers see no change."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import filelock
import msgspec
import tantivy
from tqdm import tqdm

from jaxverify.errors import UserError
from jaxverify.files import atomic_folder, write_json
from jaxverify.literature.catalogue import Catalogue, Entry
from jaxverify.literature.record import Record
from jaxverify.literature.sources import INDEX_MARKER, is_index
from jaxverify.retrieval.passages import search_texts
from jaxverify.retrieval.stored import EVERY_ENTRY, FORMAT_VERSION, SEGMENTS, StoredIndex, schema
from jaxverify.retrieval.terms import stems

_WRITER_BYTES = 256_000_000
_STEMMED_TOGETHER = 2000


class Indexed(NamedTuple):
    added: int
    total: int


def add_to_index(folder: Path, records: Iterable[Record]) -> Indexed:
    if not is_index(folder):
        _require_vacant(folder)
        records = list(records)  # So that bad input leaves no folder behind.
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / INDEX_MARKER, {"format_version": FORMAT_VERSION})
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise UserError(f"{folder} is being written by another run") from None
    with lock:
        if not (folder / SEGMENTS).exists():
            with _writing(folder), atomic_folder(folder / SEGMENTS) as draft:
                tantivy.Index(schema(), str(draft))
        index = StoredIndex(folder)
        before = len(index)
        catalogue = Catalogue(index.lookup if before else lambda _: None)
        catalogue.add_all(records)
        with _writing(folder):
            _write(index, catalogue)
        total = len(StoredIndex(folder))
    return Indexed(total - before, total)


def _require_vacant(folder: Path) -> None:
    """A run that was killed at its very start may have left a draft of the marker."""
    if folder.exists() and not (
        folder.is_dir()
        and all(each.name.startswith(f".{INDEX_MARKER}") for each in folder.iterdir())
    ):
        raise UserError(f"{folder} exists and is not an index; name a new folder for --output")


def _write(index: StoredIndex, catalogue: Catalogue) -> None:
    entries, earlier = catalogue.entries, catalogue.taken_in
    changed = [each for key, each in entries.items() if earlier.get(key) != each]
    writer = index.tantivy.writer(_WRITER_BYTES, num_threads=1)
    writer.garbage_collect_files()  # What a killed run left behind.
    for key, each in earlier.items():
        if entries.get(key) != each:
            writer.delete_documents_by_term("key", key)
    with tqdm(total=len(changed), desc="Indexing", unit="paper", disable=None, delay=2) as progress:
        for start in range(0, len(changed), _STEMMED_TOGETHER):
            for row in _rows(group := changed[start : start + _STEMMED_TOGETHER]):
                writer.add_document(row)
            progress.update(len(group))
    writer.commit()
    writer.wait_merging_threads()


def _rows(entries: Sequence[Entry]) -> Iterator[tantivy.Document]:
    texts = [search_texts(e.document) if e.document.has_text else [""] for e in entries]
    terms = iter(stems(list(itertools.chain(*texts))))
    for entry, passages in zip(entries, texts, strict=True):
        for place in range(len(passages)):
            row = tantivy.Document(terms=" ".join(next(terms)), key=entry.document.key)
            if not place:
                for name in (*entry.names, *[EVERY_ENTRY] * entry.document.has_text):
                    row.add_text("names", name)
                row.add_bytes("entry", msgspec.json.encode(entry))
            yield row


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise UserError(
            f"{folder} could not be written, and has lost nothing. Is the disk full? ({error})"
        ) from None
