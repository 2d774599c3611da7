"""Explains how a piece of evidence bears on a claim, through the causal structure of both."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from jaxverify.data.pairs import Pair
from jaxverify.data.structures import Structure
from jaxverify.devices import Precision, in_groups
from jaxverify.errors import UserError, errors_from
from jaxverify.explanations import Explanation, Explanations
from jaxverify.extraction.predictor import TrainedExtractor
from jaxverify.saved_model import SHIPPED_EXPLAINER, SavedModel
from jaxverify.verqcs.predictor import TrainedVerqcs
from jaxverify.verqcs.structures import EXTRACTOR_FOLDER

PairLike = Pair | tuple[str, str] | Mapping[str, Any]

_GROUP = 512


class Explainer:
    """An extractor and a VerQCS model, ready to read raw text. Make one with `Explainer.load`."""

    def __init__(self, model: TrainedVerqcs, extractor: TrainedExtractor | None) -> None:
        self.model, self.extractor = model, extractor

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, *, precision: Precision = "auto"
    ) -> Explainer:
        """Loads a model, downloading its encoder the first time.

        Args:
            model: A folder that a VerQCS run exported. By default, the model in the package.
            precision: `auto` is bfloat16 on hardware that has it, and otherwise float32.
        """
        saved = SavedModel(SHIPPED_EXPLAINER if model is None else Path(model).expanduser())
        trained = TrainedVerqcs.load(saved, precision=precision)
        if not trained.model.config.needs_structures:
            return cls(trained, None)
        extractor = SavedModel(saved.folder / EXTRACTOR_FOLDER)
        return cls(trained, TrainedExtractor.load(extractor, precision=precision))

    def explain(self, claim: str, evidence: str) -> Explanation:
        (explanation,) = self.stream([(claim, evidence)])
        return explanation

    def explain_pairs(self, pairs: Iterable[PairLike]) -> Explanations:
        """One explanation per pair, in order.

        A pair is `(claim, evidence)`, a `Pair`, or a mapping with those two and perhaps `id`.
        """
        return Explanations(self.stream(pairs))

    def stream(self, pairs: Iterable[PairLike]) -> Iterator[Explanation]:
        """Like `explain_pairs`, but yields them as they come. A bad pair is refused at the call."""
        return self._explanations([self._check(each, n) for n, each in enumerate(pairs, start=1)])

    def extract(self, texts: str | Iterable[str]) -> list[Structure]:
        """Each text's entities, as ranges of characters, and the relations among them."""
        if not self.extractor:
            raise UserError("this model reads text only, so it has no extractor")
        return self.extractor.extract([texts] if isinstance(texts, str) else list(texts))

    def _check(self, given: PairLike, number: int) -> Pair:
        with errors_from(getattr(given, "origin", None) or f"pair {number}"):
            pair = _to_pair(given)
            self.model.reader.check(pair)
        return pair if pair.id is not None else dataclasses.replace(pair, id=number)

    def _explanations(self, pairs: Sequence[Pair]) -> Iterator[Explanation]:
        known: dict[str, Structure] = {}
        last_use = {text: place for place, p in enumerate(pairs) for text in (p.claim, p.evidence)}
        done = 0
        for group in in_groups(pairs, _GROUP):
            new = sorted({text for p in group for text in (p.claim, p.evidence)} - known.keys())
            found = self.extractor.extract(new) if self.extractor else map(Structure, new)
            known.update(zip(new, found, strict=True))
            yield from self.model.explain(group, known)
            done += len(group)
            known = {text: each for text, each in known.items() if last_use[text] >= done}


def _to_pair(given: PairLike) -> Pair:
    try:
        if isinstance(given, Pair | Mapping):
            fields = vars(given) if isinstance(given, Pair) else given
            return msgspec.convert({**fields, "label": None, "origin": None}, Pair)
        return Pair(*msgspec.convert(given, tuple[str, str]))
    except msgspec.ValidationError as error:
        raise UserError(f"expected a claim and its evidence: {error}") from None
