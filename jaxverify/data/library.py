"""The documents that a user wants searched."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from jaxverify.data.records import Corpus, Document
from jaxverify.data.scifact import read_corpus
from jaxverify.errors import UserError

Source = str | os.PathLike[str] | Document

_log = logging.getLogger(__name__)


def corpus_file(source: str | os.PathLike[str]) -> Path:
    """A folder stands for its `corpus.jsonl`."""
    path = Path(source).expanduser()
    return path / "corpus.jsonl" if path.is_dir() else path


def load_library(sources: Source | Iterable[Source]) -> Corpus:
    """Joins files, folders and documents. One that is given twice counts once."""
    corpus: dict[str, Document] = {}
    origins: dict[str, str] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike | Document) else sources:
        if isinstance(source, Document):
            origin, documents = "the documents passed in", [source]
        else:
            path = corpus_file(source)
            origin, documents = str(path), list(read_corpus(path).values())
        for document in documents:
            if corpus.setdefault(document.key, document) != document:
                raise UserError(
                    f"doc_id {document.doc_id!r} names one document in {origins[document.key]} "
                    f"and another in {origin}; give each its own id"
                )
            origins[document.key] = origin

    empty = sum(not each.has_text for each in corpus.values())
    if empty == len(corpus):
        raise UserError("the corpus has no document with an abstract")
    if empty:
        _log.warning("%d of %d documents have no abstract to read.", empty, len(corpus))
    return corpus
