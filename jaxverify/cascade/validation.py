"""Fits the cascade's calibration and thresholds on held-out claims, and measures it."""

import dataclasses
from collections.abc import Sequence

import numpy as np
lazy from sklearn.metrics import f1_score

from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.data.records import LABELS, Claim, Document
from jaxverify.metrics.calibration import expected_calibration_error
from jaxverify.metrics.scifact import scifact_metrics
from jaxverify.prune.decoding import (
    THRESHOLD_GRID,
    ClaimScores,
    Thresholds,
    decode,
    decode_claims,
    fit_thresholds,
    gate_metrics,
)
from jaxverify.prune.findings import Search
from jaxverify.retrieval.retriever import Retriever

# With calibrated probabilities, F1 peaks at a threshold of half that F1. A higher one that wins on
# a small validation set wins by chance.
_LABEL_GRID = tuple(each for each in THRESHOLD_GRID if each < 0.5)
# A rationale's probability assumes that its abstract is evidence, so its threshold lies higher.
_RATIONALE_GRID = tuple(each for each in THRESHOLD_GRID if each >= 0.3)


def calibrate(
    cascade: TrainedCascade,
    claims: Sequence[Claim],
    retriever: Retriever,
    micro_batch_tokens: int | None,
) -> tuple[TrainedCascade, list[ClaimScores]]:
    """The calibrated cascade, and its scores for the claims. Labels choose no candidate."""
    searches = [Search(claim.text) for claim in claims]
    shortlists = cascade.shortlist(searches, retriever, None, micro_batch_tokens)
    gold = [
        claim.evidence.get(each.document.key)
        for claim, shortlist in zip(claims, shortlists, strict=True)
        for each in shortlist.to_read
    ]
    reader = cascade.reader(micro_batch_tokens)
    readings = reader.read([each for shortlist in shortlists for each in shortlist.to_read])
    calibration = cascade.calibration.fit_relevance(list(zip(readings, gold, strict=True)))
    wanted = [
        bool(evidence) or calibration.relevance_of(each) >= min(THRESHOLD_GRID)
        for each, evidence in zip(readings, gold, strict=True)
    ]
    readings = reader.read_sentences_alone(readings, wanted)
    calibration = calibration.fit_evidence(list(zip(readings, gold, strict=True)))

    cascade = dataclasses.replace(cascade, calibration=calibration)
    scores = [each.scores for each in cascade.findings(shortlists, readings)]
    thresholds = fit_thresholds(claims, scores, _LABEL_GRID, _RATIONALE_GRID)
    prune = dataclasses.replace(cascade.prune, thresholds=thresholds)
    return dataclasses.replace(cascade, prune=prune), scores


def calibrate_cited(
    cascade: TrainedCascade,
    pairs: Sequence[tuple[Claim, Document]],
    retriever: Retriever,
    micro_batch_tokens: int | None,
) -> TrainedCascade:
    """Fits relevance, and the label threshold with the best macro F1, for claims with `doc_ids`."""
    if not (pairs := [pair for pair in pairs if pair[1].has_text]):
        return cascade
    searches = [Search(claim.text, [document]) for claim, document in pairs]
    shortlists = cascade.shortlist(searches, retriever, None, micro_batch_tokens)
    readings = cascade.reader(micro_batch_tokens).read([each.to_read[0] for each in shortlists])
    gold = [claim.evidence.get(document.key) for claim, document in pairs]
    calibration = cascade.calibration.fit_cited_relevance(list(zip(readings, gold, strict=True)))
    scores = list(map(calibration.scores, readings))

    def macro_f1(threshold: float) -> float:
        decoded = [decode(each, Thresholds(label=threshold)) for each in scores]
        predicted = [each.label if each else "NOT_ENOUGH_INFO" for each in decoded]
        labels = [claim.label(document.key) for claim, document in pairs]
        return float(f1_score(labels, predicted, average="macro"))

    threshold = max(THRESHOLD_GRID, key=macro_f1)
    return dataclasses.replace(cascade, calibration=calibration, cited_threshold=threshold)


def measure(
    claims: Sequence[Claim], scores: Sequence[ClaimScores], thresholds: Thresholds
) -> dict[str, float]:
    read = [
        (each.probabilities, LABELS.index(claim.label(key)))
        for claim, documents in zip(claims, scores, strict=True)
        for key, each in documents.items()
    ]
    probabilities, labels = (np.array([each[part] for each in read]) for part in (0, 1))
    return {
        **scifact_metrics(claims, decode_claims(claims, scores, thresholds)),
        "calibration_error": expected_calibration_error(probabilities, labels),
        "abstracts_read_per_claim": len(read) / len(claims),
        **gate_metrics(scores),
    }
