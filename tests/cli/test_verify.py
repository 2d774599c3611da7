import json
import shutil
import subprocess
import sys

import pytest

from jaxverify import Query, Verifier
from jaxverify.cli import main
from jaxverify.data.dataset import SAMPLE_FOLDER
from tests import tiny

CLAIM = "Walking lowers blood pressure."
DEV = SAMPLE_FOLDER / "claims_dev.jsonl"


@pytest.fixture
def model(verifier_run, tmp_path):
    return shutil.copytree(verifier_run / "model", tmp_path / "model")


@pytest.fixture
def verify(model, capfd, monkeypatch):
    monkeypatch.setattr("jaxverify.cli.messages.show_progress_messages", lambda: None)

    def run(*arguments):
        main(["verify", f"--model={model}", *map(str, arguments)])
        return capfd.readouterr().out

    return run


def rows(output):
    return [json.loads(line) for line in output.splitlines()]


def probabilities(row):
    read = [each for each in row["evidence"] + row["closest"] if each["probabilities"]]
    return {each["doc_id"]: each["probabilities"] for each in read}


def test_the_command_predicts_what_training_scored_without_any_label(
    verify, verifier_run, tmp_path
):
    blind = [{"id": each["id"], "claim": each["claim"]} for each in tiny.read_jsonl(DEV)]
    expected = tiny.read_jsonl(verifier_run / "predictions.jsonl")
    assert any(each["evidence"] for each in expected)
    for claims in (DEV, tiny.write_jsonl(tmp_path / "blind.jsonl", blind)):
        assert rows(verify("--claims", claims, "--format=scifact")) == expected


def test_the_best_abstracts_probabilities_do_not_depend_on_the_corpus(verify, tmp_path):
    (searched,) = map(probabilities, rows(verify(CLAIM, "--top-k=1", "--format=jsonl")))
    doc_id = next(iter(searched))
    line = next(d for d in tiny.read_jsonl(SAMPLE_FOLDER / "corpus.jsonl") if d["doc_id"] == doc_id)
    corpus = tiny.write_jsonl(tmp_path / "one.jsonl", [line])
    (alone,) = map(probabilities, rows(verify(CLAIM, "--corpus", corpus, "--format=jsonl")))
    assert alone[doc_id] == pytest.approx(searched[doc_id], abs=1e-4)
    assert sum(alone[doc_id].values()) == pytest.approx(1)


def test_doc_ids_are_all_read_and_top_k_limits_only_a_search(verify, tmp_path):
    lines = [{"claim": CLAIM, "doc_ids": [24, "17", 18, 24]}, {"claim": CLAIM}]
    claims = tiny.write_jsonl(tmp_path / "claims.jsonl", lines)
    cited, searched = rows(verify("--claims", claims, "--top-k=2", "--format=jsonl"))
    assert (cited["id"], set(probabilities(cited))) == (1, {17, 18, 24})
    assert (searched["id"], searched["abstracts_read"]) == (2, 2)
    assert searched["abstracts_over_limit"] > 0


def test_a_cited_document_has_its_own_threshold(model):
    manifest = json.loads((model / "model.json").read_text())
    manifest["thresholds"]["label"], manifest["config"]["cited_threshold"] = 1.0, 0.0
    (model / "model.json").write_text(json.dumps(manifest))
    searched, cited = Verifier.load(model).verify([CLAIM, Query(CLAIM, doc_ids=(1,))])
    assert (searched.evidence, [each.doc_id for each in cited.evidence]) == ((), [1])


def test_the_extension_of_the_output_picks_the_format(verify, tmp_path):
    assert verify(CLAIM, "--output", tmp_path / "report.HTML") == ""
    assert (tmp_path / "report.HTML").read_text().startswith("<!DOCTYPE html>")


def test_a_plain_prune_export_verifies_too(prune_run):
    verifier = Verifier.load(prune_run / "model")
    searched, cited = verifier.verify([CLAIM, Query(CLAIM, "q", (3, 5))])
    assert 1 in [each.doc_id for each in searched.evidence + searched.closest]
    assert (cited.id, cited.abstracts_read) == ("q", 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a claim"),
        ([CLAIM, " "], "claim 2: the claim is empty"),
        (["salt " * 257], "claim 1: .* has 257 tokens; the limit is 256"),
        (["salt " * 10**5], "claim 1: .*characters; the limit is 4000"),
        (["caf\udce9"], "not valid UTF-8"),
        ([CLAIM, "--top-k=0"], "must be 1 or more"),
        ([CLAIM, "--corpus=missing.jsonl"], "missing.jsonl"),
    ],
)
def test_bad_input_is_refused_before_any_output(verify, capfd, arguments, message):
    with pytest.raises(SystemExit, match=message):
        verify(*arguments)
    assert capfd.readouterr().out == ""


def test_an_unknown_doc_id_is_refused_with_its_line(verify, tmp_path):
    lines = [{"claim": CLAIM}, {"claim": CLAIM, "doc_ids": [1, "\x1b[2J"]}]
    claims = tiny.write_jsonl(tmp_path / "claims.jsonl", lines)
    with pytest.raises(SystemExit, match=r"claims.jsonl, line 2: unknown doc_id '\\x1b\[2J'"):
        verify("--claims", claims)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("model.json", b'"format_version": 1', b'"format_version": 2', "Upgrade jaxverify"),
        ("model.json", b'"top_k": 4', b'"top_k": "four"', "model.json is damaged"),
        ("model.json", b'"glance"', b'"glimpse"', "model.json is damaged"),
        ("reranker/weights.safetensors", b"lora_a", b"lora_c", "weights.safetensors is damaged"),
        ("reranker/model.json", b"}", b"", "model.json is damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(verify, model, name, old, new, message):
    (model / name).write_bytes((model / name).read_bytes().replace(old, new))
    with pytest.raises(SystemExit, match=message):
        verify(CLAIM)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("jaxverify.cli", ("jax", "numpy")),
        ("jaxverify.verifier", ("jaxverify.training", "transformers", "torch", "sklearn")),
    ],
)
def test_imports_stay_light(module, unwanted):
    code = f"import sys, {module}; print([name for name in {unwanted} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
