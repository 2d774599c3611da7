"""The records in the files and folders that a user names."""

import collections
import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxverify.errors import UserError
from jaxverify.literature.record import NotLiterature, Record
lazy from jaxverify.literature.formats import read_literature

INDEX_MARKER = "jaxverify-index.json"
HOW_TO_EXPORT = (
    "Export again with abstracts: in PubMed, Save > Format: PubMed; in Scopus, Embase or "
    "Web of Science, tick Abstract among the fields"
)

_log = logging.getLogger(__name__)


def is_index(path: Path) -> bool:
    return (path / INDEX_MARKER).is_file()


def files_in(path: Path) -> Iterator[Path]:
    """At any depth, less hidden files and indexes. A SciFact or BEIR folder is just its corpus."""
    if not path.is_dir():
        yield path
        return
    for parent, folders, names in os.walk(path, onerror=_raise):
        if INDEX_MARKER in names:
            _log.info("Not read: %s is an index", parent)
            folders[:] = names[:] = []
        elif "corpus.jsonl" in names and {
            "claims_train.jsonl",
            "claims_dev.jsonl",
            "queries.jsonl",
        } & {*names}:
            folders[:], names[:] = [], ["corpus.jsonl"]
        folders[:] = sorted(each for each in folders if not each.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if not name.startswith((".", "~$")) and not (file := Path(parent, name)).is_fifo():
                yield file


def read_sources(paths: Iterable[Path]) -> Iterator[Record]:
    """Every record, with or without an abstract. A notice counts the latter."""
    for path in paths:
        found = False
        for file in files_in(path):
            counts = collections.Counter[bool]()
            try:
                for record in read_literature(file):
                    counts[record.document.has_text] += 1
                    yield record
                _report(file, counts[False], counts.total())
            except NotLiterature as error:
                if file == path:
                    raise
                _log.warning("Not read: %s", error)
            found = found or counts[True] > 0
        if not found:
            raise UserError(f"{path} holds no file with an abstract")


def _report(file: Path, empty: int, records: int) -> None:
    if not records:
        raise NotLiterature(f"{file} holds no records")
    if empty == records:
        raise NotLiterature(
            f"{file} has no abstract in any of its {records} records. {HOW_TO_EXPORT}"
        )
    if empty:
        _log.warning("%s: %d of %d records have no abstract to read.", file, empty, records)


def _raise(error: OSError) -> None:
    raise error
