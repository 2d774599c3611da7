import json
import shutil
from pathlib import Path

import pytest

from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.data.records import Document
from jaxverify.errors import UserError
from jaxverify.prune.batches import Batcher
from jaxverify.prune.lexical import LexicalFeaturizer
from jaxverify.prune.predictor import TrainedPrune, score_documents
from jaxverify.retrieval.retriever import Retriever
from jaxverify.saved_model import SavedModel
from tests import tiny


@pytest.fixture
def model(prune_run, tmp_path):
    return shutil.copytree(prune_run / "model", tmp_path / "model")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def test_the_export_scores_as_the_best_checkpoint_did(prune_run, nli_folder):
    best = max(
        reversed(tiny.read_jsonl(prune_run / "validation.jsonl")), key=lambda row: row["score"]
    )
    metrics = tiny.task(nli_folder).evaluate(prune_run / "model", "validation").metrics
    shared = metrics.keys() & best.keys()
    assert len(shared) == 13
    assert {key: metrics[key] for key in shared} == {key: best[key] for key in shared}
    assert sorted(path.name for path in (prune_run / "model").iterdir()) == [
        "model.json",
        "weights.safetensors",
    ]


def test_gold_labels_never_change_a_prediction(model, nli_folder, tmp_path):
    edit_manifest(model, lambda manifest: manifest["thresholds"].update(label=0.0))
    data = shutil.copytree(SAMPLE_FOLDER, tmp_path / "data")
    claims = tiny.read_jsonl(data / "claims_dev.jsonl")
    tiny.write_jsonl(
        data / "claims_dev.jsonl", [each | {"evidence": {}, "cited_doc_ids": []} for each in claims]
    )
    labelled, blind = (
        tiny.task(nli_folder, {"data_dir": str(each)}).evaluate(model, "dev").predictions
        for each in (SAMPLE_FOLDER, data)
    )
    assert all(each["evidence"] for each in labelled)
    assert blind == labelled


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=2), "format version 2.*Upgrade"),
        (lambda manifest: manifest.pop("encoder"), "damaged.*encoder"),
        (lambda manifest: manifest.update(weights_sha256=""), r"weights\.safetensors is damaged"),
        (lambda manifest: manifest["config"]["model"].update(hidden_dim=8), "do not fit"),
        (lambda manifest: manifest["encoder"].update(sha256=""), "does not have the weights"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(change, message, model):
    edit_manifest(model, change)
    with pytest.raises(UserError, match=message):
        TrainedPrune.load(SavedModel(model))


def test_a_moved_encoder_can_be_pointed_to(model, nli_folder, tmp_path):
    edit_manifest(model, lambda manifest: manifest["encoder"].update(name=str(tmp_path / "gone")))
    with pytest.raises(UserError, match=r"--config\.encoder"):
        TrainedPrune.load(SavedModel(model))
    assert tiny.task(nli_folder).evaluate(model, "dev").metrics["claims"] == 18


def test_a_model_saved_in_format_1_still_gives_its_answers():
    """Never regenerate this folder: a failure here means that users' models have changed too."""
    folder = Path(__file__).parent / "formats" / "model_v1"
    trained = TrainedPrune.load(SavedModel(folder), precision="float32")
    expected = json.loads((folder / "expected.json").read_text())
    corpus = {
        str(n): Document(n, title, tuple(text))
        for n, (title, *text) in enumerate(expected["corpus"])
    }
    batcher = Batcher(trained.reader, LexicalFeaturizer(Retriever(corpus, trained.retrieval)))
    (scores,) = score_documents(trained.model, batcher, [(expected["claim"], [corpus["0"]])])
    assert scores["0"].probabilities == pytest.approx(expected["probabilities"], abs=1e-4)
    assert list(scores["0"].rationales.values()) == pytest.approx(expected["rationales"], abs=1e-4)
