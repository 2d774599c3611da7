"""Trains a tiny extractor and a tiny VerQCS on made-up sentences, and explains with them."""

import json
import shutil
from pathlib import Path

import pytest

from jaxverify import Explainer, UserError, Verifier
from jaxverify.cli import main
from jaxverify.config_files import load_config
from jaxverify.extraction.task import ExtractorTask
from jaxverify.training.run import run
from jaxverify.verqcs.task import VerqcsTask
from tests import tiny
from tests.verqcs.made_up import annotated, write_annotations, write_pairs


def settings(name, **changes):
    config = load_config(name)
    config.update_from_flattened_dict(
        {key: str(v) if isinstance(v, Path) else v for key, v in changes.items()}
    )
    return config.to_dict()


@pytest.fixture(scope="module")
def extractor_run(nli_folder, tmp_path_factory):
    data = write_annotations(tmp_path_factory.mktemp("spert"))
    workdir = tmp_path_factory.mktemp("extractor")
    changes = {"tuning.frozen_layers": 0, "tuning.dropped_layers": 1, "model.hidden_dim": 32}
    changes |= {"optimizer.learning_rates.head": 2e-2, "model.span_tokens": 4, "epochs": 2}
    values = settings("extractor", encoder=nli_folder, data_dir=data, **changes)
    run(ExtractorTask(values), "train", workdir)
    return workdir


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("pairs"))


@pytest.fixture(scope="module")
def task(nli_folder, extractor_run, pairs):
    def make(name="verqcs_cpu", variant="", **more):
        changes = {"encoder": nli_folder, "data_dir": pairs, "extractor": extractor_run / "model"}
        changes |= {"tuning.frozen_layers": 1, "model.hidden_dim": 24}
        changes |= {"optimizer.learning_rates.head": 1e-2}
        return VerqcsTask(settings(f"{name}:{variant}", **changes | more))

    return make


@pytest.fixture(scope="module")
def verqcs_run(task, tmp_path_factory):
    run(task(), "train", workdir := tmp_path_factory.mktemp("verqcs"))
    return workdir


@pytest.fixture
def explain(verqcs_run, capfd, monkeypatch):
    monkeypatch.setattr("jaxverify.cli.messages.show_progress_messages", lambda: None)

    def command(*arguments):
        main(["explain", f"--model={verqcs_run / 'model'}", *map(str, arguments)])
        return capfd.readouterr().out

    return command


def test_both_models_learn_a_simple_language(extractor_run, verqcs_run):
    extracted = json.loads((extractor_run / "metrics.json").read_text())
    assert min(extracted["entity_f1"], extracted["relation_f1"]) > 0.8
    assert json.loads((verqcs_run / "metrics.json").read_text())["macro_f1"] > 0.8


def test_the_command_predicts_what_training_scored(explain, verqcs_run, pairs):
    lines = explain("--pairs", pairs / "x_test.csv", "--format=jsonl").splitlines()
    expected = tiny.read_jsonl(verqcs_run / "predictions.jsonl")
    for ours, theirs in zip(map(json.loads, lines), expected, strict=True):
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=5e-3)
        assert ours["claim_trees"] == theirs["claim_trees"]


def test_the_terminal_shows_the_trees_of_each_sentence(explain):
    text = explain("salt raises sleep", "walking lowers sleep\n\nsleep raises blood pressure")
    assert "  Sub-claim 1, weight 1.00\n    raises\n    ├─ arg0: salt\n    └─ arg1: sleep\n" in text
    assert "    raises\n    ├─ arg0: sleep\n    └─ arg1: blood pressure\n" in text
    assert text.count("Sub-evidence") == 2


@pytest.mark.parametrize("output_format", ["text", "html"])
def test_users_text_stays_text(explain, output_format):
    output = explain("salt <script> raises \x1b[2J", "<img> sleep", "--format", output_format)
    assert "\x1b" not in output
    assert output_format == "text" or (
        "<svg" in output and "<script" not in output and "<img" not in output
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["salt"], "give either two texts"),
        (["salt", "..."], "pair 1: the evidence is empty"),
        (["salt", "salt " * 4097], "4097 tokens; the limit is 4096"),
        (["salt", "salt", "--output=out.csv"], "writes no csv"),
    ],
)
def test_bad_input_is_refused(explain, arguments, message):
    with pytest.raises(SystemExit, match=message):
        explain(*arguments)


def test_verify_explains_each_piece_of_evidence(verifier_run, verqcs_run):
    verifier = Verifier.load(verifier_run / "model", explain=Explainer.load(verqcs_run / "model"))
    results = verifier.verify(["Walking lowers blood pressure.", "Salt raises blood pressure."])
    evidence = [(result.claim, each) for result in results for each in result.evidence]
    assert evidence
    for claim, each in evidence:
        assert each.explanation.claim == claim
        assert all(sentence.text in each.explanation.evidence for sentence in each.sentences)
    assert "Sub-evidence 1" in results._repr_html_()


def test_annotations_take_the_extractors_place(task, tmp_path):
    gold = annotated("salt", "raises", "sleep")
    gold["relations"][1]["type"] = "comp_to"
    (tmp_path / "gold.json").write_text(json.dumps([gold]))
    source = task(structures=tmp_path / "gold.json")._structures
    text = "walking lowers sleep\n\nsalt  raises sleep"
    found = source.structures([text])[text]
    roles = [(kind, found.words(tail)) for _, tail, kind in found.links]
    assert roles == [("arg0", "walking"), ("arg1", "sleep"), ("arg0", "salt"), ("comp_to", "sleep")]


def test_the_papers_recipe_runs_on_a_folder_like_sciberts(task, bert_folder, tmp_path):
    changes = {"encoder": bert_folder, "tuning.frozen_layers": 0, "max_steps": 1}
    run(task("verqcs", "text_only", **changes), "train", tmp_path)
    explanation = Explainer.load(tmp_path / "model").explain("salt raises sleep", "salt")
    assert explanation.claim_trees == ()
    assert sum(explanation.probabilities.values()) == pytest.approx(1)


def test_an_unknown_label_stops_the_run_with_its_line(task, pairs, tmp_path):
    data = shutil.copytree(pairs, tmp_path / "data")
    (data / "x_dev.csv").write_text("sentence1,sentence2,label\na,b,reasoning\n")
    with pytest.raises(UserError, match=r"x_dev.csv, line 2: unknown label 'reasoning'"):
        task(data_dir=data)
