import pytest
from scipy.special import logit

from jaxverify.cascade import predictor
from jaxverify.cascade.config import CascadeConfig
from jaxverify.cascade.reading import Candidate
from jaxverify.data.records import Document
from jaxverify.prune.findings import Search
from jaxverify.reranker.predictor import TrainedReranker
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever


@pytest.mark.parametrize(
    ("probabilities", "penalty", "read"),
    [
        ([0.999, 0.4, 0.35], 1.0, 2),
        ([0.999, 0.4, 0.35], 0.0, 3),
        ([0.2, 0.19, 0.1], 1.0, 2),
        ([0.17], 1.0, 0),
    ],
)
def test_lagging_behind_the_best_abstract_costs_only_so_much(
    probabilities, penalty, read, monkeypatch
):
    document = Document(1, "", ("Salt.",))
    ranked = [Candidate("Salt.", document, logit(each)) for each in probabilities]
    monkeypatch.setattr(predictor, "rank", lambda *_: [ranked])
    config = CascadeConfig(floor=0.18, lag_penalty=penalty)
    cascade = predictor.TrainedCascade(None, TrainedReranker(None, None), config)
    retriever = Retriever({"1": document}, RetrievalConfig("bm25"))
    (shortlist,) = cascade.shortlist([Search("Salt.")], retriever)
    assert len(shortlist.to_read) == read
    assert all(0 <= each.lag <= 1 for each in shortlist.to_read)
