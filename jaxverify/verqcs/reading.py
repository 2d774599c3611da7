"""A pair as VerQCS reads it: windows of tokens, and the trees of both sides."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxverify.data.pairs import Pair
from jaxverify.data.structures import Structure
from jaxverify.data.words import check_words
from jaxverify.encoders.tokenizer import Located, Tokenizer, Window
from jaxverify.errors import UserError
from jaxverify.placement import Shape
from jaxverify.verqcs.config import ModelConfig
from jaxverify.verqcs.trees import Tree, find_trees, with_an_entity

MAX_EVIDENCE_TOKENS = 4096
NODES_PER_ENTITY = 2
"""A shape has room for this many tree nodes, and as many edges, for each entity."""

_LENGTHS = (48, 64, 80, 96, 128, 176, 256)
_LEAST_DEPTH = 4


class Side(NamedTuple):
    """A claim, or a piece of evidence."""

    tokens: Located
    structure: Structure
    trees: Sequence[Tree]


@dataclass(frozen=True)
class Reading:
    sides: tuple[Side, Side]
    windows: Sequence[Window]
    places: Sequence[Int[np.ndarray, "length"]]
    """For each window, as `StructureInputs.places`."""
    shape: Shape


class PairReader:
    def __init__(self, tokenizer: Tokenizer, config: ModelConfig) -> None:
        self.tokenizer, self._config = tokenizer, config
        # Data sets pair each text with many others.
        self._side = functools.lru_cache(maxsize=8192)(self._read_side)

    def check(self, pair: Pair) -> None:
        """Refuses a pair that cannot be read whole."""
        for name, text in (("claim", pair.claim), ("evidence", pair.evidence)):
            check_words(name, text, most_characters=10 * MAX_EVIDENCE_TOKENS)
        self.tokenizer.claim_ids(pair.claim, self._config.window_tokens)
        if (tokens := len(self.tokenizer.encode([pair.evidence])[0])) > MAX_EVIDENCE_TOKENS:
            raise UserError(f"the evidence has {tokens} tokens; the limit is {MAX_EVIDENCE_TOKENS}")

    def read(self, claim: Structure, evidence: Structure) -> Reading:
        """Long evidence is spread evenly over several windows, with the claim in each."""
        sides = self._side(claim), self._side(evidence)
        claim_ids, evidence_ids = (each.tokens.ids for each in sides)
        room = self._config.window_tokens - self.tokenizer.special_count - len(claim_ids)
        windows, places = [], []
        count = max(math.ceil(len(evidence_ids) / room), 1)
        for part in np.array_split(np.arange(len(evidence_ids)), count):
            window, evidence_at, claim_at = self.tokenizer.join(
                [evidence_ids[each] for each in part.tolist()], claim_ids
            )
            row = np.full(len(window.ids), -1, np.int32)
            row[claim_at : claim_at + len(claim_ids)] = np.arange(len(claim_ids))
            row[evidence_at : evidence_at + len(part)] = len(claim_ids) + part
            windows.append(window)
            places.append(row)
        return Reading(sides, windows, places, self._shape(windows, sides))

    def _read_side(self, structure: Structure) -> Side:
        tokens = self.tokenizer.locate(structure.text)
        if not self._config.structure:
            return Side(tokens, Structure(structure.text), ())
        structure = with_an_entity(
            structure if self._config.extraction else Structure(structure.text)
        )
        return Side(tokens, structure, find_trees(structure, self._config.decomposition))

    def _shape(self, windows: Sequence[Window], sides: Sequence[Side]) -> Shape:
        """Room for the structure follows from the length, so that few shapes are compiled."""
        longest, limit = max(len(each.ids) for each in windows), self._config.window_tokens
        length = min(each for each in (*_LENGTHS, limit) if longest <= each <= limit)
        if not self._config.structure:
            return Shape(len(windows), length)
        trees = [tree for side in sides for tree in side.trees]
        needed = max(
            sum(len(side.structure.entities) for side in sides),
            (1 + sum(len(tree.entities) for tree in trees)) / NODES_PER_ENTITY,
            sum(len(tree.relations) for tree in trees) / NODES_PER_ENTITY,
        )
        entities = _doubled_up_to(len(windows) * length // 2, needed)
        depth = _doubled_up_to(_LEAST_DEPTH, max(tree.depth for tree in trees))
        return Shape(len(windows), length, entities, depth)


def _doubled_up_to(size: int, needed: float) -> int:
    return size * 2 ** max(math.ceil(math.log2(needed / size)), 0)
