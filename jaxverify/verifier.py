"""Checks claims against a corpus with a trained model."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.data.pairs import Pair
from jaxverify.data.queries import Query, to_query
from jaxverify.data.records import LABELS, Document, RecordId
from jaxverify.data.words import check_words
from jaxverify.devices import Precision, in_groups
from jaxverify.errors import UserError, errors_from
from jaxverify.explainer import Explainer
from jaxverify.prune.decoding import DocumentScores, Thresholds, decode
from jaxverify.prune.findings import Findings, Search
from jaxverify.prune.predictor import TrainedPrune
from jaxverify.results import CLOSEST, Abstract, Evidence, Result, Results, Sentence
from jaxverify.retrieval.library import Library, Source
from jaxverify.retrieval.retriever import RetrievalConfig
from jaxverify.saved_model import SavedModel

SHIPPED_MODEL = Path(__file__).parent / "models" / "verifier"
MAX_CLAIM_CHARACTERS = 4000

Claims = str | Iterable[str | Query | Mapping[str, Any]]

_GROUP = 32

_log = logging.getLogger(__name__)


class Verifier:
    """A model and a corpus, ready to check claims. Make one with `Verifier.load`."""

    def __init__(
        self,
        model: TrainedCascade | TrainedPrune,
        library: Library,
        top_k: int | None = None,
        explainer: Explainer | None = None,
    ) -> None:
        self.model, self.library, self.top_k, self.explainer = model, library, top_k, explainer

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        corpus: Source | Iterable[Source] | None = None,
        top_k: int | None = None,
        explain: bool | Explainer = False,
        precision: Precision = "auto",
    ) -> Verifier:
        """Loads a model, downloading its encoders the first time.

        Args:
            model: A folder that training exported. By default, the model in the package.
            corpus: Files, folders, indexes or `Document`s, searched together. By default, a small
                sample of made-up studies.
            top_k: The most abstracts to read for one claim. By default, the model's own setting.
            explain: Gives each piece of evidence an `explanation`, by the shipped explainer or by
                this one.
            precision: `auto` is bfloat16 on hardware that has it, and otherwise float32.
        """
        if top_k is not None and top_k < 1:
            raise UserError(f"top-k is {top_k}; it must be 1 or more")
        saved = SavedModel(SHIPPED_MODEL if model is None else Path(model).expanduser())
        retrieval = saved.parse(saved.manifest.config.get("retrieval", {}), RetrievalConfig)
        library = Library(SAMPLE_FOLDER if corpus is None else corpus, retrieval)
        kind = TrainedCascade if "cascade" in saved.manifest.config else TrainedPrune
        trained = kind.load(saved, precision=precision)
        explainer = Explainer.load(precision=precision) if explain is True else explain or None
        return cls(trained, library, top_k, explainer)

    def verify(self, claims: Claims) -> Results:
        """One result per claim, in order.

        A claim is a string, a `Query`, or a mapping with `claim` and perhaps `id` and `doc_ids`.
        """
        return Results(self.stream(claims))

    def stream(self, claims: Claims) -> Iterator[Result]:
        """Like `verify`, but yields results as they come. A bad claim is refused at the call."""
        listed = [claims] if isinstance(claims, str | Query | Mapping) else claims
        checked = [self._check(each, number) for number, each in enumerate(listed, start=1)]
        return self._results(checked)

    def _check(
        self, claim: str | Query | Mapping[str, Any], number: int
    ) -> tuple[RecordId, Search]:
        query = to_query(claim, f"claim {number}")
        with errors_from(query.origin):
            check_words("claim", query.claim, most_characters=MAX_CLAIM_CHARACTERS)
            self.model.check_claim(query.claim)
            documents = None if query.doc_ids is None else self._cited(query)
        return number if query.id is None else query.id, Search(query.claim, documents)

    def _cited(self, query: Query) -> list[Document]:
        documents = {each.key: each for each in map(self.library.cited, query.doc_ids or ())}
        for each in documents.values():
            if not each.has_text:
                _log.warning("%s: document %r has no abstract to read.", query.origin, each.doc_id)
        return list(documents.values())

    def _results(self, claims: Sequence[tuple[RecordId, Search]]) -> Iterator[Result]:
        for group in in_groups(claims, _GROUP):
            searches = [search for _, search in group]
            findings = self.model.find(searches, self.library, self.top_k)
            results = [
                _result(claim_id, search.claim, found)
                for (claim_id, search), found in zip(group, findings, strict=True)
            ]
            yield from _explained(results, self.explainer) if self.explainer else results


def _explained(results: Sequence[Result], explainer: Explainer) -> Iterator[Result]:
    pairs = {}
    for place, result in enumerate(results):
        for each in result.evidence:
            in_order = sorted(each.sentences, key=lambda sentence: sentence.index)
            pair = Pair(result.claim, " ".join(s.text.strip() for s in in_order), result.id)
            try:
                explainer.model.reader.check(pair)
                pairs[place, each.doc_id] = pair
            except UserError as error:
                _log.warning(
                    "Claim %r, document %r is not explained: %s", result.id, each.doc_id, error
                )
    found = dict(zip(pairs, explainer.stream(pairs.values()), strict=True))
    for place, result in enumerate(results):
        evidence = tuple(
            dataclasses.replace(each, explanation=found.get((place, each.doc_id)))
            for each in result.evidence
        )
        yield dataclasses.replace(result, evidence=evidence)


def _result(claim_id: RecordId, claim: str, found: Findings) -> Result:
    read = [
        _judge(document, found.scores[document.key], found.thresholds)
        for document in found.ranked
        if document.key in found.scores
    ]
    evidence = sorted((e for e in read if isinstance(e, Evidence)), key=lambda e: -e.probability)
    others = [each for each in read if not isinstance(each, Evidence)]
    unread = [Abstract(each, None) for each in found.ranked if each.key not in found.scores]
    return Result(
        claim_id,
        claim,
        evidence=tuple(each for each in evidence if not each.document.retracted),
        closest=(*others, *unread[: max(CLOSEST - len(read), 0)]),
        abstracts_read=len(read),
        abstracts_over_limit=found.over_limit,
        retracted_evidence=tuple(each for each in evidence if each.document.retracted),
    )


def _judge(document: Document, scores: DocumentScores, thresholds: Thresholds) -> Abstract:
    probabilities = dict(zip(LABELS, map(float, scores.probabilities), strict=True))
    if not (decoded := decode(scores, thresholds)):
        return Abstract(document, probabilities)
    sentences = tuple(
        Sentence(index, document.sentences[index], scores.rationales[index])
        for index in decoded.sentences
    )
    return Evidence(document, probabilities, decoded.label, sentences, scores.graph)
