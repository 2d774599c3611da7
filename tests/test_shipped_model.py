"""The model in the package, with its real encoders. The texts here are model-written."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import jax
import pytest

from jaxverify import Document, Query, Verifier
from jaxverify.cascade.config import CascadeExperiment
from jaxverify.config_files import load_config
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.data.scifact import read_corpus
from jaxverify.experiment import parse_settings
from jaxverify.reports.html import html_report
from jaxverify.reports.jsonl import jsonl_report, scifact_report
from jaxverify.reports.table import csv_report
from jaxverify.reports.text import text_report
from jaxverify.retrieval.library import Library
from jaxverify.saved_model import SavedModel
from jaxverify.verifier import SHIPPED_MODEL

CLAIM = "Daily walking lowers blood pressure."
GROUPS = ("nurses", "teachers", "drivers", "farmers", "students", "retirees", "clerks", "cooks")


def trial(group, finding):
    sentences = (
        "Hypertension is common.",
        f"We assigned 200 {group} to a daily walk or to their usual activity for six months.",
        finding,
        "Body weight was not recorded.",
    )
    return Document(group, f"A trial of walking in {group}", sentences)


def lowered(group):
    return trial(group, "Daily walking significantly lowered systolic blood pressure, by 7 mmHg.")


@pytest.fixture(scope="module")
def on_sample():
    return Verifier.load()


def check(verifier, claim, *documents):
    """Searches the sample and the documents together."""
    library = Library([SAMPLE_FOLDER, *documents], verifier.model.retrieval)
    return Verifier(verifier.model, library).verify(claim)[0]


def test_it_is_small_and_its_config_describes_it():
    assert sum(path.stat().st_size for path in SHIPPED_MODEL.rglob("*")) <= 20e6
    config = parse_settings(load_config("verifier").to_dict(), CascadeExperiment)
    for folder, stage in ((SHIPPED_MODEL, config), (SHIPPED_MODEL / "reranker", config.reranker)):
        encoder = SavedModel(folder).manifest.encoder
        assert (encoder.name, encoder.tuning) == (stage.encoder, stage.tuning)
    saved = SavedModel(SHIPPED_MODEL)
    for group in ("model", "reading", "cascade"):
        expected = getattr(config, group)
        assert saved.parse(saved.manifest.config[group], type(expected)) == expected


def test_the_readmes_claim_is_checked_offline(on_sample):
    command = [Path(sys.executable).with_name("jaxverify"), "verify"]
    command.append("A high-salt diet raises blood pressure.")
    result = subprocess.run(
        command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, capture_output=True, text=True
    )
    assert "Verdict: SUPPORT" in result.stdout, result.stderr
    assert "> Blood pressure was 5 mmHg higher on the high-salt diet." in result.stdout
    assert result.stderr.count("\n") == 1 and "made-up studies" in result.stderr


def test_a_claim_that_nothing_addresses_costs_no_reading(on_sample):
    result = check(on_sample, "Lithium prevents relapse in bipolar disorder among older adults.")
    assert (result.verdict, result.abstracts_read, len(result.closest)) == ("NOT_ENOUGH_INFO", 0, 3)


def test_all_of_eight_relevant_abstracts_are_found(on_sample):
    result = check(on_sample, CLAIM, *map(lowered, GROUPS))
    assert result.verdict == "SUPPORT"
    assert {each.doc_id for each in result.evidence} >= set(GROUPS)


def test_conflicting_abstracts_give_both_sides(on_sample):
    null = trial("cooks", "Daily walking did not lower blood pressure.")
    result = check(on_sample, CLAIM, lowered("nurses"), null)
    sides = {each.doc_id: (each.label, each.sentences[0].index) for each in result.evidence}
    assert result.verdict == "MIXED"
    assert (sides["nurses"], sides["cooks"]) == (("SUPPORT", 2), ("CONTRADICT", 2))


def test_a_retracted_paper_is_shown_and_has_no_vote(on_sample):
    null = trial("cooks", "Daily walking did not lower blood pressure.")
    result = check(on_sample, CLAIM, lowered("nurses"), dataclasses.replace(null, retracted=True))
    assert result.verdict == "SUPPORT"
    assert [(each.doc_id, each.label) for each in result.retracted_evidence] == [
        ("cooks", "CONTRADICT")
    ]
    for report in (text_report, jsonl_report, csv_report, html_report):
        assert "retracted" in "".join(report([result])).partition("nurses")[2].lower()
    assert "cooks" not in "".join(scifact_report([result]))


@pytest.mark.parametrize(("copies", "doc_ids"), [(2, None), (2, ("long",)), (20, None)])
def test_evidence_is_found_in_the_last_sentence_of_a_long_text(on_sample, copies, doc_ids):
    sample = read_corpus(SAMPLE_FOLDER / "corpus.jsonl").values()
    filler = [text for document in sample for text in document.sentences] * copies
    sentences = (*filler, "Zinc lozenges shortened sore throats by two days compared with placebo.")
    assert sum(map(len, on_sample.model.prune.reader.tokenizer.encode(sentences))) > 1500
    document = Document("long", "Findings from a year of community studies", sentences)
    query = Query("Zinc lozenges shorten sore throats.", doc_ids=doc_ids)
    (evidence,) = check(on_sample, query, document).evidence
    assert (evidence.label, evidence.sentences[0].index) == ("SUPPORT", len(filler))


def test_a_second_call_compiles_nothing_and_other_claims_change_nothing(on_sample, caplog):
    claim = "A high-salt diet raises blood pressure."
    (first,) = on_sample.verify(claim)
    with jax.log_compiles():
        on_sample.verify(claim)
        assert "Compiling" not in caplog.text
        jax.jit(lambda: 0)()
        assert "Compiling" in caplog.text
    among_others, _ = on_sample.verify([claim, CLAIM])
    expected = pytest.approx(first.evidence[0].probabilities, abs=1e-5)
    assert among_others.evidence[0].probabilities == expected
