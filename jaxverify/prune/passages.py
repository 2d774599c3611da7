"""Lays a claim and a whole document out as encoder windows, dropping nothing.

A window is the claim with as many whole sentences as fit. A passage is the windows that share one
evidence graph. Nearly every abstract is one passage.
"""

import array
import bisect
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxverify.data.records import Document
from jaxverify.encoders.tokenizer import Tokenizer, Window
from jaxverify.placement import Shape
from jaxverify.prune.config import ReadingConfig
from jaxverify.prune.inputs import CLAIM_SPAN, NO_SPAN

# Every epoch draws from all of a corpus, and a GPU would wait for it to be tokenized again.
_REMEMBERED_TEXTS = 16_384


class Passage(NamedTuple):
    claim: str
    document: Document
    windows: Sequence[Window]
    spans: Sequence[Int[np.ndarray, "length"]]
    """For each window, what its tokens belong to; see `PassageInputs.spans`."""
    sentences: Sequence[int]
    """Each node's sentence. One that is longer than a window has several nodes."""


class _Piece(NamedTuple):
    sentence: int | None  # None for the title, which is context and has no node.
    ids: Sequence[int]


class PassageReader:
    def __init__(self, tokenizer: Tokenizer, config: ReadingConfig) -> None:
        self.tokenizer, self.config = tokenizer, config
        self.shapes = _static_shapes(config)
        remember = functools.lru_cache(_REMEMBERED_TEXTS)
        self._encode = remember(
            lambda texts: [array.array("i", ids) for ids in tokenizer.encode(texts)]
        )
        self.claim_ids = remember(lambda claim: tokenizer.claim_ids(claim, config.window_tokens))

    def passages(self, claim: str, document: Document) -> list[Passage]:
        config, claim_ids = self.config, self.claim_ids(claim)
        room = config.window_tokens - self.tokenizer.special_count - len(claim_ids)
        title, *sentences = self._encode((document.title, *document.sentences))
        texts = [(None, title if config.title else []), *enumerate(sentences)]
        pieces = [
            _Piece(sentence, ids[start : start + room])
            for sentence, ids in texts
            for start in range(0, len(ids), room)
        ]
        windows = _even_windows(pieces, room, config.passage_sentences)
        groups = _pack(windows, len, config.passage_sentences, config.passage_windows)
        passages = [self._passage(claim, document, group) for group in groups]
        return [passage for passage in passages if passage.sentences]

    def shape(self, *passages: Passage) -> Shape:
        """The smallest static shape that holds each of the passages."""
        windows = max(len(each.windows) for each in passages)
        length = max(len(window.ids) for each in passages for window in each.windows)
        nodes = max(len(each.sentences) for each in passages)
        return next(
            shape
            for shape in self.shapes
            if shape.windows >= windows and shape.length >= length and shape.nodes >= nodes
        )

    def head_shape(self, passage: Passage) -> Shape:
        """The largest shape with as many windows, so that a head compiles once or twice."""
        windows = self.shape(passage).windows
        return max(shape for shape in self.shapes if shape.windows == windows)

    def _passage(
        self, claim: str, document: Document, group: Sequence[Sequence[_Piece]]
    ) -> Passage:
        claim_ids = self.claim_ids(claim)
        windows, spans, sentences = [], [], []
        for pieces in group:
            text = [token for piece in pieces for token in piece.ids]
            if self.config.claim_first:
                window, claim_start, start = self.tokenizer.join(claim_ids, text)
            else:
                window, start, claim_start = self.tokenizer.join(text, claim_ids)
            owners = np.full(len(window.ids), NO_SPAN, np.int32)
            owners[claim_start : claim_start + len(claim_ids)] = CLAIM_SPAN
            for piece in pieces:
                if piece.sentence is not None:
                    sentences.append(piece.sentence)
                    owners[start : start + len(piece.ids)] = len(sentences)
                start += len(piece.ids)
            windows.append(window)
            spans.append(owners)
        return Passage(claim, document, windows, spans, sentences)


def _even_windows(pieces: Sequence[_Piece], room: int, max_pieces: int) -> list[list[_Piece]]:
    """As few windows as possible, and of like length, so that little of them is padding."""

    def pack(capacity: int) -> list[list[_Piece]]:
        return _pack(pieces, lambda piece: len(piece.ids), capacity, max_pieces)

    if len(fewest := pack(room)) <= 1:
        return fewest
    return pack(bisect.bisect_left(range(room), True, key=lambda n: len(pack(n)) <= len(fewest)))


def _pack[Item](
    items: Sequence[Item], size: Callable[[Item], int], capacity: int, max_items: int
) -> list[list[Item]]:
    """Groups neighbours, starting a new group whenever one would pass either limit."""
    groups: list[list[Item]] = []
    used = 0
    for item in items:
        if not groups or used + size(item) > capacity or len(groups[-1]) == max_items:
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += size(item)
    return groups


def _static_shapes(config: ReadingConfig) -> list[Shape]:
    """Smallest first. By default as few as keep padding under a tenth of SciFact's tokens."""
    sixteenths = {1: (4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16), 2: (10, 12, 14, 16)}
    ladder = [(1, length) for length in sorted(config.lengths)] or [
        (windows, config.window_tokens * share // 16)
        for windows, shares in sixteenths.items()
        for share in shares
    ]
    largest = Shape(config.passage_windows, config.window_tokens, config.passage_sentences)
    # Sentences average some 30 tokens, so a node for every 16 leaves room to spare.
    shapes = [
        Shape(windows, length, min(max(windows * length // 16, 16), largest.nodes))
        for windows, length in ladder
        if (windows, length) < largest[:2] and length <= largest.length
    ]
    return [*shapes, largest]
