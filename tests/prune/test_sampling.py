import collections
import math

import pytest

from jaxverify.data.records import Claim, Document, GoldEvidence
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.prune.config import NegativesConfig, PruneExperiment, ReadingConfig
from jaxverify.prune.passages import PassageReader
from jaxverify.prune.sampling import PassageSampler
from jaxverify.retrieval.retriever import Retriever

CORPUS = {str(n): Document(n, "", ("Salt matters.", "diet " * (2 * n))) for n in range(200)}
CORPUS["long"] = Document("long", "", ("Sleep.",) * 100)


@pytest.fixture
def sampler(nli_folder):
    def make(evidence, **settings):
        config = PruneExperiment(**settings)
        reader = PassageReader(load_tokenizer(nli_folder), ReadingConfig())
        return PassageSampler(
            [Claim(1, "Salt.", evidence)], Retriever(CORPUS, config.retrieval), reader, config
        )

    return make


def support(*sentences):
    return GoldEvidence("SUPPORT", (frozenset(sentences),))


def ids(batches):
    return [[item.passage.document.doc_id for item in batch] for batch in batches]


def test_twelve_negatives_from_the_top_150_are_redrawn_each_epoch(sampler):
    epochs = list(sampler({"3": support(0)}, batch_size=13).batches(range(3)))
    for batch in epochs:
        assert collections.Counter(item.label for item in batch) == {
            "SUPPORT": 1,
            "NOT_ENOUGH_INFO": 12,
        }
    drawn = [frozenset(each) for each in ids(epochs)]
    assert len(set(drawn)) == 3
    assert all(len(each) == 13 and max(each) < 150 for each in drawn)


def test_batches_depend_on_the_seed_and_the_step_alone(sampler):
    whole = ids(sampler({"3": support(0)}, batch_size=4).batches(range(10)))
    assert ids(sampler({"3": support(0)}, batch_size=4).batches(range(5, 10))) == whole[5:]
    assert ids(sampler({"3": support(0)}, batch_size=4, seed=1).batches(range(10))) != whole


def test_batches_are_of_like_length(sampler):
    everything = sampler({"3": support(0)}, batch_size=10, negatives=NegativesConfig(per_claim=149))
    batches = ids(everything.batches(range(everything.steps_per_epoch)))
    assert sorted(n for batch in batches for n in batch) == list(range(150))
    assert sum(max(batch) * len(batch) for batch in batches) < 1.4 * sum(range(150))


def test_the_prior_correction_is_the_log_of_the_sampling_ratio(sampler):
    negatives = NegativesConfig(pool=9, per_claim=2, correct_prior=True)
    (batch,) = sampler({"3": support(0)}, negatives=negatives).batches(range(1))
    assert [item.relevance_offset for item in batch] == [math.log(8 / 2)] * 3


def test_only_the_passage_with_the_rationale_is_evidence(sampler):
    (batch,) = sampler({"long": support(99)}, negatives=NegativesConfig(per_claim=0)).batches(
        range(1)
    )
    assert {(99 in item.passage.sentences, item.label, item.retrieved) for item in batch} == {
        (True, "SUPPORT", False),
        (False, "NOT_ENOUGH_INFO", False),
    }
