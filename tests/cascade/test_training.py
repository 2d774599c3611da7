import json
import shutil

import numpy as np
import pytest

from jaxverify.cascade.config import CascadeExperiment, ExamplesConfig
from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.cascade.sampling import ExcerptSampler
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.data.extra import load_extra_data
from jaxverify.data.records import Claim, Document, GoldEvidence
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever
from jaxverify.saved_model import SavedModel
from tests import tiny


def test_one_command_trains_every_stage(verifier_run):
    for stage in ("reranker", "."):
        assert tiny.read_jsonl(verifier_run / stage / "history.jsonl")[0]["step"] == 1
    metrics = json.loads((verifier_run / "metrics.json").read_text())
    assert metrics["split"] == "dev"
    assert 1 < metrics["abstracts_read_per_claim"] <= 4
    manifest = SavedModel(verifier_run / "model").manifest
    assert not manifest.config["model"]["lexical_prior"]
    assert "glance" in manifest.config["calibration"]["relevance"]


@pytest.mark.slow
def test_max_steps_counts_all_stages_and_the_run_resumes_to_the_same_model(
    verifier_run, nli_folder, ranker_folder, tmp_path
):
    flags = [*tiny.verifier_flags(nli_folder, ranker_folder), f"--workdir={tmp_path}"]
    assert tiny.run_main(*flags, "--config.max_steps=2", cwd=tmp_path).returncode == 0
    histories = [tmp_path / stage / "history.jsonl" for stage in ("reranker", ".")]
    assert [len(tiny.read_jsonl(each)) for each in histories] == [1, 1]

    assert "Resuming from step 1" in tiny.run_main(*flags, cwd=tmp_path).stderr
    assert tiny.read_jsonl(histories[-1]) == tiny.read_jsonl(verifier_run / "history.jsonl")


def test_training_excerpts_keep_a_rationale_and_label_each_sentence_alone(verifier_run):
    cascade = TrainedCascade.load(SavedModel(verifier_run / "model"))
    document = Document(1, "Salt", [f"Salt raises blood pressure by {n} mmHg." for n in range(12)])
    worst = int(cascade.reranker.score_sentences([("Salt is bad.", document)])[0].argmin())
    claim = Claim(1, "Salt is bad.", {"1": GoldEvidence("CONTRADICT", (frozenset({worst}),))})
    sampler = ExcerptSampler(
        [claim],
        Retriever({"1": document}, RetrievalConfig("bm25")),
        [],
        cascade.reranker,
        cascade.prune.reader,
        CascadeExperiment(examples=ExamplesConfig(sentences_alone=2)),
    )
    excerpt, *alone = sampler.draw(np.random.RandomState(0))
    assert (excerpt.label, len(excerpt.passage.sentences)) == ("CONTRADICT", 5)
    assert [each.label for each in alone] == ["NOT_ENOUGH_INFO", "NOT_ENOUGH_INFO", "CONTRADICT"]
    assert alone[-1].passage.sentences == [worst]
    assert not any(each.teaches_selection or each.passage.document.title for each in alone)


def test_extra_data_never_trains_on_a_test_claim(tmp_path):
    folder = shutil.copytree(SAMPLE_FOLDER, tmp_path / "extra")
    leaked, *kept = tiny.read_jsonl(folder / "claims_train.jsonl")
    tiny.write_jsonl(folder / "claims_test.jsonl", [{"id": 0, "claim": leaked["claim"].upper()}])
    assert [each.id for each in load_extra_data(str(folder)).train] == [each["id"] for each in kept]


def test_the_reranker_reads_all_of_an_overlong_sentence(verifier_run):
    reranker = TrainedCascade.load(SavedModel(verifier_run / "model")).reranker
    document = Document(1, "", ["salt " * 1100 + "sleep", " ", "Short."])
    long, empty, short = reranker.reader.sentences("Salt", document)
    assert sum(len(piece.window.ids) - 4 for piece in long) == 1101
    assert (len(empty), len(short)) == (0, 1)
    (scores,) = reranker.score_sentences([("Salt", document)])
    assert list(np.isfinite(scores)) == [True, False, True]
    assert scores[2] == pytest.approx(reranker.score_sentences([("Salt", document)] * 3)[2][2])
