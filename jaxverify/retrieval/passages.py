"""Cuts a long document into passages, so that it is searched as abstracts are."""

from jaxverify.data.records import Document

_LONG_CHARACTERS = 12_000
"""More than any abstract in SciFact."""
_PASSAGE_CHARACTERS = 1_500


def passage_ranges(document: Document) -> list[range]:
    """Runs of whole sentences, each about an abstract's length. An abstract is one run."""
    sentences = document.sentences
    if sum(map(len, sentences)) <= _LONG_CHARACTERS:
        return [range(len(sentences))]
    ranges, start, size = [], 0, 0
    for end, sentence in enumerate(sentences, start=1):
        size += len(sentence)
        if size >= _PASSAGE_CHARACTERS or end == len(sentences):
            ranges.append(range(start, end))
            start, size = end, 0
    return ranges


def search_texts(document: Document) -> list[str]:
    """What BM25 indexes, for each passage. The title counts twice."""
    title = document.title
    return [
        " ".join((title, title, *document.sentences[each.start : each.stop]))
        for each in passage_ranges(document)
    ]
