import dataclasses

import jax
import numpy as np
import pytest
from flax import nnx

from jaxverify.data.records import LABELS
from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES, Entity, Structure
from jaxverify.encoders import load_encoder
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.parameters import get_parameters
from jaxverify.placement import Shape
from jaxverify.verqcs.batches import pair_inputs, run
from jaxverify.verqcs.config import VARIANTS, ModelConfig
from jaxverify.verqcs.decoding import root_trees
from jaxverify.verqcs.model import Verqcs, verqcs_loss
from jaxverify.verqcs.reading import PairReader
from tests.verqcs.figures import FIGURE_2, FIGURE_3B, structure


@pytest.fixture(scope="module")
def build(nli_folder):
    encoder, tokenizer = (
        load_encoder(str(nli_folder), with_classifier=True),
        load_tokenizer(nli_folder),
    )

    def model_and_reader(**changes):
        config = ModelConfig(**{"hidden_dim": 12, "nli_prior": True, **changes})
        return Verqcs(encoder, config, LABELS, rngs=nnx.Rngs(0)), PairReader(tokenizer, config)

    return model_and_reader


def random_structure(random):
    count = random.randint(9)
    text = " ".join(random.choice(["salt", "blood", "trial", "sleep"], 8))
    starts = [0, *(place + 1 for place, each in enumerate(text) if each == " ")]
    entities = [Entity(at, at + 4, str(random.choice(ENTITY_TYPES))) for at in starts[:count]]
    links = [
        (a, b, str(random.choice(RELATION_TYPES)))
        for a in entities
        for b in entities
        if random.rand() < 0.2
    ]
    return Structure.of(text, entities, links)


def test_any_graph_gives_finite_outputs_whatever_its_batch_and_padding(build):
    model, reader = build()
    random = np.random.RandomState(0)
    readings = [reader.read(random_structure(random), random_structure(random)) for _ in range(60)]
    trees = [tree for each in readings for side in each.sides for tree in side.trees]
    assert any(each.head is None for each in trees) and any(each.depth > 2 for each in trees)
    alone = jax.jit(Verqcs.__call__)
    for reading, batched in zip(readings, run(model, readings), strict=True):
        single = alone(model, pair_inputs(reading, Shape(2, 64, 64, 8)))
        assert np.isfinite(batched.logits).all()
        np.testing.assert_allclose(batched.logits, single.logits, atol=1e-4)
        for ours, theirs in zip(
            root_trees(reading, batched), root_trees(reading, single), strict=True
        ):
            assert [each.weight for each in ours] == pytest.approx(
                [e.weight for e in theirs], abs=1e-4
            )
            assert sum(each.weight for each in ours) == pytest.approx(1)


@pytest.mark.parametrize(("entity", "changes"), [(2, True), (3, True), (6, False)])
def test_a_root_hears_its_nested_tree_and_its_modifier_but_no_other_tree(build, entity, changes):
    model, reader = build(cross_attention=False)
    reading = reader.read(FIGURE_3B, FIGURE_2)
    inputs = pair_inputs(reading, reading.shape).structure
    start, end = inputs.spans[entity]
    states = np.random.RandomState(0).randn(reading.shape.length, 32).astype(np.float32)
    changed = np.where(((start <= inputs.places) & (inputs.places < end)).T, -states, states)
    embed = jax.jit(type(model.structure).embed_trees)
    before, after = (embed(model.structure, each, inputs)[1] for each in (states, changed))
    assert (np.abs(before - after).max() > 1e-3) == changes


@pytest.mark.parametrize("variant", ["", *VARIANTS])
def test_every_variant_trains_all_of_its_own_weights(build, variant):
    model, reader = build(**VARIANTS.get(variant, {}), window_tokens=32)
    reading = reader.read(
        structure("salt harms", "a:salt|a:harms"),
        dataclasses.replace(FIGURE_2, text=FIGURE_2.text + " salt" * 9),
    )
    assert len(reading.windows) == 2
    inputs, encoder = pair_inputs(reading, reading.shape), model.encoder
    model.encoder = nnx.data(None)

    def loss(heads):
        heads.encoder = encoder
        return verqcs_loss(heads(inputs), 1, 0.5)["loss"]

    gradients = get_parameters(jax.jit(jax.grad(loss))(model))
    idle = {name for name, each in gradients.items() if not np.abs(each).max() > 0}
    # Shifting all keys changes no softmax, and a lone tree's weight is always 1.
    unused = {
        "no_decomposition": {"structure.similarity.kernel"},
        # Nor does a lone factor have a role or a modifier.
        "no_extraction": {"structure.similarity.kernel", "structure.roles.kernel"}
        | {name for name in gradients if name.startswith("structure.trees.networks.1")},
    }
    assert idle <= {"structure.factors.attention.key.bias"} | unused.get(variant, set())
    assert any("factors" in name for name in gradients) == (
        variant not in ("no_cross_attention", "text_only")
    )


def test_the_control_reads_each_text_as_one_factor(build):
    _, reader = build(**VARIANTS["no_extraction"])
    for side in reader.read(FIGURE_3B, FIGURE_2).sides:
        assert side.structure.entities == (Entity(0, len(side.structure.text), "factor"),)


def test_every_token_of_long_evidence_is_in_one_window(build):
    _, reader = build(window_tokens=32)
    reading = reader.read(Structure("salt harms"), Structure("blood " * 100))
    places = np.concatenate(reading.places)
    assert max(map(len, reading.places)) <= 32
    assert places[places >= 2].tolist() == list(range(2, 102))
