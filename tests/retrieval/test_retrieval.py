import dataclasses
import math

import pytest

from jaxverify.data.dataset import load_dataset
from jaxverify.data.records import Claim, Document, GoldEvidence
from jaxverify.retrieval.protocols import candidates
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever


def retriever(texts, **options):
    corpus = {str(n): Document(n, "", (text,)) for n, text in enumerate(texts)}
    return Retriever(corpus, RetrievalConfig(**options))


def ids(documents):
    return [each.doc_id for each in documents]


def test_bm25_by_hand():
    index = retriever(["walks walking salt", "salt", "sugar tea"]).bm25
    idf = math.log(1 + 2.5 / 1.5)
    assert index.idf("walk") == pytest.approx(idf)
    expected = idf * 2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 2))
    assert index.scores("the walked").tolist() == pytest.approx([expected, 0, 0])


def test_tfidf_rewards_a_shared_bigram():
    found = retriever(["pressure blood", "blood pressure"], method="tfidf").search("blood pressure")
    assert ids(found) == [1, 0]


@pytest.mark.parametrize("method", ["bm25", "tfidf"])
def test_limits(method):
    texts = ["salt", "salt pressure", "salt pressure", "sugar"]
    assert ids(retriever(texts, method=method).search("salt pressure")) == [1, 2, 0]
    assert ids(retriever(texts, method=method, top_k=1).search("salt pressure")) == [1]
    assert ids(retriever(texts, method=method, min_score_ratio=0.8).search("salt pressure")) == [
        1,
        2,
    ]
    assert retriever(texts, method=method).search("the quasar") == []


def test_only_the_diagnostic_protocols_see_gold():
    search = retriever(["sugar", "tea", *["salt"] * 200], top_k=3)
    claim = Claim(1, "salt", {"0": GoldEvidence("SUPPORT", (frozenset({0}),))}, cited=("1", "0"))
    blind = dataclasses.replace(claim, evidence={}, cited=())
    assert (
        ids(candidates(claim, search, "open"))
        == ids(candidates(blind, search, "open"))
        == [2, 3, 4]
    )
    assert ids(candidates(claim, search, "oracle")) == [1, 0]

    gold, *drawn = ids(candidates(claim, search, "sampled"))
    assert (gold, len(set(drawn))) == (0, 12)
    assert 14 < max(drawn) < 152
    assert ids(candidates(claim, search, "sampled"))[1:] == drawn


@pytest.mark.parametrize(("method", "top_k", "recall"), [("tfidf", 150, 0.96), ("bm25", 3, 0.8)])
def test_recall_on_scifact_train(method, top_k, recall, public_data):
    data = load_dataset(str(public_data / "scifact"), 0)
    search = Retriever(data.corpus, RetrievalConfig(method, top_k))
    found = sum(
        each.key in claim.evidence
        for claim in data.splits["train"]
        for each in search.search(claim.text)
    )
    assert found / 564 >= recall
