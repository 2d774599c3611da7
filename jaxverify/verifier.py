"""Checks claims against a corpus with a trained model."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.data.library import Source, load_library
from jaxverify.data.queries import Query, to_query
from jaxverify.data.records import LABELS, Corpus, Document, RecordId
from jaxverify.devices import Precision
from jaxverify.errors import UserError
from jaxverify.prune.decoding import DocumentScores, Thresholds, decode
from jaxverify.prune.findings import Findings, Search
from jaxverify.prune.predictor import TrainedPrune
from jaxverify.results import CLOSEST, Abstract, Evidence, Result, Results, Sentence
from jaxverify.retrieval.retriever import Retriever
from jaxverify.saved_model import SavedModel

SHIPPED_MODEL = Path(__file__).parent / "models" / "verifier"
MAX_CLAIM_CHARACTERS = 4000

Claims = str | Iterable[str | Query | Mapping[str, Any]]

# Claims are read in groups, to fill batches. The first is small, so that results start early.
_FIRST_GROUP, _GROUP = 8, 32
_FEW_CLAIMS, _FEW_CLAIMS_BATCH_TOKENS = 4, 256


class Verifier:
    """A model and a corpus, ready to check claims. Make one with `Verifier.load`."""

    def __init__(
        self, model: TrainedCascade | TrainedPrune, corpus: Corpus, top_k: int | None = None
    ) -> None:
        self.model, self.corpus, self.top_k = model, corpus, top_k
        self._retriever = Retriever(corpus, model.retrieval)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] | None = None,
        *,
        corpus: Source | Iterable[Source] | None = None,
        top_k: int | None = None,
        precision: Precision = "auto",
    ) -> "Verifier":
        """Loads a model, downloading its encoders the first time.

        Args:
            model: A folder that training exported. By default, the model in the package.
            corpus: Files, folders or `Document`s, searched together. By default, a small sample
                of made-up studies.
            top_k: The most abstracts to read for one claim. By default, the model's own setting.
            precision: `auto` is float32 on a CPU and bfloat16 on an accelerator.
        """
        if top_k is not None and top_k < 1:
            raise UserError(f"top-k is {top_k}; it must be 1 or more")
        saved = SavedModel(SHIPPED_MODEL if model is None else Path(model).expanduser())
        documents = load_library(SAMPLE_FOLDER if corpus is None else corpus)
        kind = TrainedCascade if "cascade" in saved.manifest.config else TrainedPrune
        return cls(kind.load(saved, precision=precision), documents, top_k)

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
        origin = claim.origin if isinstance(claim, Query) else None
        try:
            query = to_query(claim)
            _check_text(query.claim)
            self.model.check_claim(query.claim)
            documents = None if query.doc_ids is None else self._documents(query.doc_ids)
        except UserError as error:
            raise UserError(f"{origin or f'claim {number}'}: {error}") from None
        return number if query.id is None else query.id, Search(query.claim, documents)

    def _documents(self, doc_ids: Sequence[RecordId]) -> list[Document]:
        if unknown := [each for each in doc_ids if str(each) not in self.corpus]:
            raise UserError(f"unknown doc_id {unknown[0]!r}: it is not in the corpus")
        return [self.corpus[key] for key in dict.fromkeys(map(str, doc_ids))]

    def _results(self, claims: Sequence[tuple[RecordId, Search]]) -> Iterator[Result]:
        # A few claims would leave full-size batches mostly empty.
        batch_tokens = _FEW_CLAIMS_BATCH_TOKENS if len(claims) <= _FEW_CLAIMS else None
        start, size = 0, _FIRST_GROUP
        while group := claims[start : start + size]:
            searches = [search for _, search in group]
            findings = self.model.find(searches, self._retriever, self.top_k, batch_tokens)
            for (claim_id, search), found in zip(group, findings, strict=True):
                yield _result(claim_id, search.claim, found)
            start, size = start + size, _GROUP


def _check_text(claim: str) -> None:
    if len(claim) > MAX_CLAIM_CHARACTERS:
        raise UserError(
            f"the claim has {len(claim)} characters; the limit is {MAX_CLAIM_CHARACTERS}"
        )
    if not any(map(str.isalnum, claim)):
        raise UserError("the claim is empty: it has no words")
    try:
        claim.encode()
    except UnicodeEncodeError:
        raise UserError("the claim is not valid UTF-8 text") from None


def _result(claim_id: RecordId, claim: str, found: Findings) -> Result:
    read = [
        _judge(document, found.scores[document.key], found.thresholds)
        for document in found.ranked
        if document.key in found.scores
    ]
    evidence = [each for each in read if isinstance(each, Evidence)]
    others = [each for each in read if not isinstance(each, Evidence)]
    unread = [Abstract(each, None) for each in found.ranked if each.key not in found.scores]
    return Result(
        claim_id,
        claim,
        evidence=tuple(sorted(evidence, key=lambda each: -each.probability)),
        closest=(*others, *unread[: max(CLOSEST - len(read), 0)]),
        abstracts_read=len(read),
        abstracts_over_limit=found.over_limit,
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
