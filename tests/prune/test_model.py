import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxverify.data.records import Document
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.parameters import get_parameters, with_parameters
from jaxverify.placement import Shape
from jaxverify.prune.batches import Batcher
from jaxverify.prune.config import LossConfig, ReadingConfig
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.loss import prune_loss
from jaxverify.prune.model import Prune
from jaxverify.prune.passages import PassageReader
from tests import tiny

SENTENCES = (
    "Salt raises blood pressure in older adults.",
    "Body weight did not change.",
    "Sleep was shorter.",
)
PAPER = {
    "tuning.frozen_layers": 0,
    "tuning.lora_rank": 0,
    "model.nli_prior": False,
    "model.lexical_prior": False,
    "model.gate_weighting": "softmax",
}
forward = jax.jit(Prune.__call__)


@pytest.fixture(scope="module", params=["laptop", "paper"])
def model_and_batcher(request, nli_folder, bert_folder):
    folder, changes = (bert_folder, PAPER) if request.param == "paper" else (nli_folder, {})
    model = tiny.task(folder, changes | {"model.lexical_prior": False}).create_model()
    return model, Batcher(PassageReader(load_tokenizer(folder), ReadingConfig(window_tokens=48)))


def passage(batcher, sentences):
    (only,) = batcher.reader.passages("Salt is harmful.", Document(1, "", sentences))
    return only


def assert_same(actual, expected, nodes):
    def real(each):
        by_node = [each.rationale_logits[:nodes], each.sentence_stance_logits[:nodes]]
        edges = [each.gates[:, :nodes, :nodes], each.expected_open_edges, each.gated_edges]
        return np.concatenate(
            [np.ravel(x) for x in (each.relevance_logit, each.stance_logits, *by_node, *edges)]
        )

    np.testing.assert_allclose(real(actual), real(expected), atol=2e-5, rtol=1e-5)


def test_output_does_not_depend_on_padding(model_and_batcher):
    model, batcher = model_and_batcher
    tight, loose = (
        batcher.inputs(passage(batcher, SENTENCES), shape)
        for shape in (Shape(1, 28, 3), Shape(3, 48, 9))
    )
    noise = np.random.RandomState(0).randint(100, size=(3, 48))
    loose = loose._replace(
        tokens=loose.tokens._replace(ids=np.where(loose.tokens.mask, loose.tokens.ids, noise))
    )
    assert_same(forward(model, loose), forward(model, tight), 3)


def test_output_does_not_depend_on_the_batch(model_and_batcher):
    model, batcher = model_and_batcher
    passages = [
        passage(batcher, each)
        for each in (SENTENCES * 2, SENTENCES, SENTENCES[::-1], SENTENCES[::-1] * 2)
    ]
    for each, together in zip(passages, batcher.run(model, passages), strict=True):
        alone = forward(model, batcher.inputs(each, batcher.reader.shape(each)))
        assert_same(together, alone, len(each.sentences))


def test_windows_join_in_one_graph(model_and_batcher):
    model, batcher = model_and_batcher
    long = passage(batcher, SENTENCES * 3)
    (outputs,) = batcher.run(model, [long])
    assert len(long.windows) == 2
    assert outputs.gated_edges == 2 * 9 * 8


@pytest.mark.parametrize(
    "changes", [{}, {"tuning.lora_rank": 0}, PAPER], ids=["lora", "upper", "all"]
)
def test_gradients_reach_every_trainable_parameter(changes, nli_folder):
    # Without the L0 penalty, so that the gates must get theirs from the task.
    task = tiny.task(nli_folder, changes | {"loss.l0": 0.0})
    model = task.create_model()
    params = {
        name: each for name, each in get_parameters(model).items() if model.parameter_group(name)
    }
    items, shape, to_example = next(task.batches(model, range(1)))
    examples = [to_example(each, shape) for each in items]

    @jax.jit
    def gradients(params, example):
        return jax.grad(
            lambda p: task.loss(with_parameters(model, p), example, jax.random.key(0))["loss"]
        )(params)

    # Adapters start at zero on one side, which hides the other until they have moved.
    params = optax.apply_updates(
        params, jax.tree.map(lambda g: -0.01 * jnp.sign(g), gradients(params, examples[0]))
    )
    largest = [
        {name: np.abs(g).max() for name, g in gradients(params, each).items()} for each in examples
    ]
    assert [name for name in params if not max(each[name] for each in largest) > 1e-8] == []


@pytest.mark.parametrize(("reduction", "l0"), [("sum", 3.0), ("mean", 0.75)])
def test_loss_by_hand(reduction, l0):
    third = np.log(3)
    outputs = PassageOutputs(
        relevance_logit=jnp.array(0.0),
        stance_logits=jnp.array([third, 0.0]),
        rationale_logits=jnp.array([third, 0.0, 99.0]),
        sentence_stance_logits=jnp.zeros((3, 3)).at[0, 1].set(np.log(2)),
        gates=jnp.zeros((2, 3, 3)).at[0, 0, 1].set(0.3),
        expected_open_edges=jnp.array(3.0),
        gated_edges=jnp.array(4),
    )
    targets = PassageTargets(1, np.array([True, False, False]), True, third)
    mask, weights = np.array([True, True, False]), LossConfig(l0_reduction=reduction)
    retrieval, stance, rationale = np.log(4 / 3), np.log(4) + np.log(6) / 2, np.log(8 / 3) / 2
    assert prune_loss(outputs, targets, mask, weights) == pytest.approx(
        {
            "loss": 3.5 * retrieval + 2.5 * stance + 4.5 * rationale + l0,
            "retrieval": retrieval,
            "stance": stance,
            "rationale": rationale,
            "l0": l0,
            "edges_kept": 0.25,
        }
    )
    negative = prune_loss(outputs, PassageTargets(2, np.zeros(3, bool), True, third), mask, weights)
    assert (negative["retrieval"], negative["rationale"]) == pytest.approx((np.log(4), 0))
    assert prune_loss(outputs, targets._replace(retrieved=False), mask, weights)["retrieval"] == 0
