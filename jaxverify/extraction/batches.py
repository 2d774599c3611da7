"""Turns sentences into padded arrays: the one path for both training and prediction."""

from typing import NamedTuple

import numpy as np

from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES, Structure
from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.layerwise import pad_states
from jaxverify.encoders.tokenizer import Located, Tokenizer, Window, pad_windows
from jaxverify.extraction.loss import SentenceTargets
from jaxverify.extraction.model import SentenceInputs, Spans
from jaxverify.placement import Shape

_LENGTHS = (24, 32, 48, 64, 96, 256)


class Piece(NamedTuple):
    """As much of a sentence as one input holds. Nearly every sentence is one piece."""

    text: str
    window: Window
    tokens: Located
    """The window's, special ones included, located in the whole sentence."""

    def shape(self, entities: int = 0) -> Shape:
        needed = min(max(len(self.window.ids), 2 * entities), _LENGTHS[-1])
        length = next(each for each in _LENGTHS if each >= needed)
        return Shape(1, length, max(length // 2, entities))

    def inputs(self, shape: Shape, cache: FrozenStateCache | None = None) -> SentenceInputs:
        opens, closes = np.zeros((2, shape.length), bool)
        _, starts, ends = self.tokens
        for position in np.flatnonzero(starts < ends):
            opens[position] = not _within_word(self.text, starts[position])
            closes[position] = not _within_word(self.text, ends[position])
        states = pad_states(cache.read([self.window]), shape) if cache else None
        return SentenceInputs(pad_windows([self.window], 1, shape.length), opens, closes, states)


def pieces(tokenizer: Tokenizer, sentence: str) -> list[Piece]:
    located = tokenizer.locate(sentence)
    room, found = _LENGTHS[-1] - tokenizer.special_count, []
    for start in range(0, len(located.ids), room):
        part = slice(start, start + room)
        ids = located.ids[part]
        window, first = tokenizer.wrap(ids)
        special = (first, len(window.ids) - first - len(ids))
        starts, ends = (np.pad(each[part], special) for each in (located.starts, located.ends))
        found.append(Piece(sentence, window, Located(window.ids.tolist(), starts, ends)))
    return found


class LabelledPiece(NamedTuple):
    piece: Piece
    structure: Structure
    spans: dict[int, tuple[int, int]]
    """The tokens of each entity that the model could find here, by the entity's index."""

    @classmethod
    def of(cls, piece: Piece, structure: Structure, span_tokens: int) -> LabelledPiece:
        """Leaves out an entity that is too wide, or that starts or ends within a word."""
        spans, taken = {}, 0
        for index, entity in enumerate(structure.entities):
            start, end = piece.tokens.covering(entity.start, entity.end)
            edges = piece.tokens.starts[start], piece.tokens.ends[end - 1]
            whole_words = not any(_within_word(piece.text, each) for each in edges)
            if whole_words and taken <= start < end <= start + span_tokens:
                spans[index], taken = (start, end), end
        return cls(piece, structure, spans)

    def shape(self) -> Shape:
        return self.piece.shape(len(self.spans))

    def targets(self, shape: Shape) -> SentenceTargets:
        spans = np.zeros((shape.nodes, 3), np.int32)
        rows = {index: row for row, index in enumerate(self.spans)}
        for index, row in rows.items():
            spans[row] = (
                *self.spans[index],
                ENTITY_TYPES.index(self.structure.entities[index].type),
            )
        relations = np.zeros((shape.nodes, shape.nodes, len(RELATION_TYPES)), bool)
        for each in self.structure.relations:
            if each.head in rows and each.tail in rows:
                relations[rows[each.head], rows[each.tail], RELATION_TYPES.index(each.type)] = True
        return SentenceTargets(Spans(*spans.T), relations)


def _within_word(text: str, place: int) -> bool:
    return 0 < place < len(text) and text[place - 1 : place + 1].isalnum()
