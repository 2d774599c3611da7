"""Fits the cascade's calibration and thresholds on held-out claims, and measures it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.data.records import LABELS, Claim
from jaxverify.metrics.calibration import expected_calibration_error
from jaxverify.metrics.scifact import scifact_metrics
from jaxverify.prune.decoding import (
    THRESHOLD_GRID,
    ClaimScores,
    Thresholds,
    decode_claims,
    edges_kept,
    fit_thresholds,
)
from jaxverify.prune.findings import Search
from jaxverify.retrieval.retriever import Retriever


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
    prune = dataclasses.replace(cascade.prune, thresholds=fit_thresholds(claims, scores))
    return dataclasses.replace(cascade, prune=prune), scores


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
        "edges_kept": edges_kept(scores),
    }
