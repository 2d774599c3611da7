"""The ablations and the baselines. Most run on made-up states, which need no encoder pass."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxverify.config_files import load_config
from jaxverify.encoders import load_encoder
from jaxverify.errors import UserError
from jaxverify.parameters import get_parameters, with_parameters
from jaxverify.prune.baselines.kgat import KernelGraph
from jaxverify.prune.baselines.parts import select_rationales
from jaxverify.prune.config import VARIANTS, ModelConfig
from jaxverify.prune.heads import find_head, register_head
from jaxverify.prune.inputs import PassageTargets
from jaxverify.prune.loss import prune_loss
from jaxverify.prune.passage_model import EncodedPassage

OWNERS = np.array([0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 5, 6, 7, 7])
STATES = np.random.RandomState(0).normal(size=(32, 32)).astype(np.float32)


@pytest.fixture(scope="module")
def head(nli_folder):
    encoder = load_encoder(str(nli_folder))

    def build(variant, **changes):
        config = ModelConfig(input_dim=12, hidden_dim=8, **VARIANTS[variant], **changes)
        model = find_head(config.head)(encoder, config, rngs=nnx.Rngs(0))
        model.encoder = None
        random = np.random.RandomState(1)  # Weights that start at zero would hide mistakes.
        return jax.tree.map(lambda x: x + np.float32(0.1 * random.normal(size=x.shape)), model)

    return build


def passage(nodes=7, tokens=16, states=STATES):
    owners = np.pad(OWNERS, (0, tokens - len(OWNERS)), constant_values=-1)
    mask = np.arange(nodes) < 7
    spans = np.arange(1 + nodes)[:, None] == owners
    fields = states[:tokens], spans, mask, np.arange(nodes), np.zeros(nodes), STATES[-1:]
    return EncodedPassage(*fields, mask[:, None])


def targets(nodes=7, progress=0.0):
    return PassageTargets(1, np.isin(np.arange(nodes), [1, 6]), True, 0.0, progress=progress)


@jax.jit
def predict(model, passage):
    return model.read(passage, None, None)


def term_gradients(model, *terms):
    """For each loss term, the weights that it moves."""

    def losses(params):
        outputs = with_parameters(model, params).read(padded, targets(9), jax.random.key(0))
        return [prune_loss(outputs, targets(9), padded.node_mask)[term] for term in terms]

    padded = jax.tree.map(jnp.asarray, passage(9, 32))
    found = jax.jit(jax.jacrev(losses))(get_parameters(model))
    assert all(np.isfinite(each).all() for each in jax.tree.leaves(found))
    return [{name for name, g in each.items() if np.abs(g).max() > 1e-7} for each in found]


@pytest.mark.parametrize("variant", VARIANTS)
def test_padding_changes_nothing(variant, head):
    model = head(variant)
    tight, loose = predict(model, passage()), predict(model, passage(9, 32))
    for name in ("relevance_logit", "stance_logits"):
        np.testing.assert_allclose(getattr(loose, name), getattr(tight, name), atol=1e-5)
    np.testing.assert_allclose(loose.rationale_logits[:7], tight.rationale_logits, atol=1e-5)
    assert tight.gates is None


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_weight_learns(variant, head):
    model = head(variant)
    assert term_gradients(model, "loss") == [get_parameters(model).keys()]


@pytest.mark.parametrize(
    ("variant", "layers"), [("no_sparsification", 3), ("no_topology", 1), ("no_graph", 0)]
)
def test_only_graph_layers_let_sentences_hear_each_other(variant, layers, head):
    model = head(variant)
    assert sum(name.endswith("attention.kernel") for name in get_parameters(model)) == layers
    changed = STATES + np.float32(np.arange(32) == 3)[:, None] * STATES[20]
    before, after = (predict(model, passage(states=each)) for each in (STATES, changed))
    moved = np.abs(before.rationale_logits - after.rationale_logits) > 1e-6
    assert moved.tolist() == [True] + [layers > 0] * 6


def test_without_residuals_the_complete_graph_makes_all_sentences_alike(head):
    with_them, without = (
        predict(head("no_sparsification", residuals=each), passage()).rationale_logits.std()
        for each in (True, False)
    )
    assert without < 0.01 * with_them


def test_no_gradient_passes_between_kgats_stages(head):
    moved = term_gradients(head("kgat"), "retrieval", "rationale", "stance", "penalty")
    owners = [{name.split(".")[0] for name in each} for each in moved]
    stages = [{"reranker", "graph_vote"}, {"selector", "selector_query"}, {"graph"}, {"graph"}]
    assert owners == stages


def test_the_kernel_graph_matches_loops_over_the_papers_equations(head):
    graph, tokens = head("kgat").graph, [STATES[:16][owner == OWNERS] for owner in range(4)]
    weights = {name: np.float64(each) for name, each in get_parameters(graph).items()}
    claim, *sentences = tokens
    kernels = [(1, 1e-3)] + [(0.95 - 0.1 * k, 0.1) for k in range(20)]

    def linear(name, *parts):
        return np.concatenate(parts) @ weights[f"{name}.kernel"] + weights.get(f"{name}.bias", 0)

    def softmax(x):
        return np.exp(x) / np.exp(x).sum()

    def match(token, others):
        cosines = others @ token / np.linalg.norm(others, axis=1) / np.linalg.norm(token)
        sums = [np.exp(-((cosines - mu) ** 2) / (2 * sigma**2)).sum() for mu, sigma in kernels]
        return np.log(np.maximum(sums, 1e-10))

    votes, importance = [], []
    for own in sentences:
        c, s = claim.mean(0), own.mean(0)
        node = np.tanh(linear("pair", c * s, abs(c - s), c, s))
        messages = [
            softmax([match(each, own) @ weights["edge_kernels"] for each in sender]) @ sender
            for sender in sentences
        ]
        hidden = [np.maximum(linear("edge_hidden", node, each), 0) for each in messages]
        received = softmax([linear("edge_score", each)[0] for each in hidden]) @ messages
        votes.append(softmax(linear("label", node, received)))
        importance.append(np.mean([match(t, own) for t in claim], 0) @ weights["node_kernels"])

    actual = jax.jit(KernelGraph.__call__)(graph, STATES[:16], passage().spans[:4])
    np.testing.assert_allclose(np.exp(actual), softmax(importance) @ votes, atol=1e-4)


@pytest.mark.parametrize(("progress", "trust"), [(0.0, 0.0), (1 / 3, 0.5), (1.0, 1.0)])
def test_scheduled_sampling_moves_from_gold_to_predicted(progress, trust):
    logits, mask = jnp.array([2.0, -1, 1, -1, -1, -1, -1]), jnp.ones(7, bool)
    keys = jax.random.split(jax.random.key(0), 1000)
    chosen = jax.vmap(lambda k: select_rationales(logits, mask, targets(7, progress), k))(keys)
    expected = [trust, 1 - trust, trust, 0, 0, 0, 1 - trust]
    np.testing.assert_allclose(chosen.mean(0), expected, atol=0.05)


@pytest.mark.parametrize("name", ["prune", "prune_cpu", "prune_frozen"])
def test_a_variant_changes_one_key(name):
    full = load_config(name).to_dict()
    for variant, changes in VARIANTS.items():
        changed = load_config(f"{name}:{variant}").to_dict()
        assert changed == full | {"model": full["model"] | changes} != full


def test_a_heads_name_is_never_imported_or_taken_over():
    with pytest.raises(UserError, match="import the file that registers it"):
        find_head("os.system")
    with pytest.raises(UserError, match="built-in"):
        register_head("kgat")
