"""The extractor and VerQCS model in the package. The texts are model-written."""

import dataclasses

import pytest

from jaxverify import Explainer
from jaxverify.config_files import load_config
from jaxverify.saved_model import SHIPPED_EXPLAINER, SavedModel


@pytest.fixture(scope="module")
def explainer():
    return Explainer.load()


def test_they_are_small_and_their_configs_describe_them():
    assert sum(path.stat().st_size for path in SHIPPED_EXPLAINER.rglob("*")) <= 30e6
    for name, folder in {"verqcs_cpu": "", "extractor": "extractor"}.items():
        config = load_config(name)
        manifest = SavedModel(SHIPPED_EXPLAINER / folder).manifest
        assert manifest.encoder.name == config.encoder
        assert dataclasses.asdict(manifest.encoder.tuning) == config.tuning.to_dict()
        assert (
            manifest.config.get("model", manifest.config).items() <= config.model.to_dict().items()
        )


def test_raw_text_gives_labels_and_sub_claims(explainer):
    claim = "Masks reduce transmission, and vitamin C prevents infection."
    evidence = "In two trials, vitamin C did not prevent infection."
    found = explainer.explain(claim, evidence)
    assert found.label == "CONTRADICT"
    roots = [each.structure.words(each.structure.entities[each.root]) for each in found.claim_trees]
    assert roots == ["reduce", "prevents"]
    assert found.claim_trees[0].text == "Masks reduce transmission"
