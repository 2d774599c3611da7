import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest
from flax import nnx

from jaxverify.layers import GatedGraphAttention, GraphAttention, attend, complete_graph


def random_graph(count, seed=0):
    return complete_graph(jax.random.normal(jax.random.key(seed), (count, 4)), np.ones(count, bool))


def gated_layer(weighting, **options):
    """Passes nodes through unchanged, and opens a gate by the sender's first feature."""
    layer = GatedGraphAttention(2, 2, weighting=weighting, **options, rngs=nnx.Rngs(0))
    layer.scorer.projection.kernel[...] = jnp.eye(2)
    layer.scorer.attention.kernel[...] = jnp.array([[0.0, 1.0], [0.0, 0.0]])
    return layer


@pytest.mark.parametrize("sizes", [[5], [5, 3]], ids=["dense", "sparse"])
def test_gat_matches_jraphs(sizes):
    graph = jraph.batch([random_graph(each) for each in sizes])
    layer = GraphAttention(4, 3, rngs=nnx.Rngs(0))
    a = layer.scorer.attention.kernel[...]
    reference = jraph.GAT(
        layer.scorer.projection,
        lambda sent, received, _: jax.nn.leaky_relu(received @ a[:, :1] + sent @ a[:, 1:], 0.2),
        lambda nodes: nodes,
    )
    np.testing.assert_allclose(layer(graph).nodes, reference(graph).nodes, atol=1e-6)


@pytest.mark.parametrize("weighting", ["softmax", "product"])
@pytest.mark.parametrize("key", [None, jax.random.key(0)])
def test_a_closed_gate_passes_no_message(weighting, key):
    def outputs(payloads):
        nodes = jnp.stack([jnp.array([1.0, 5.0, -500.0]), payloads], axis=1)
        return gated_layer(weighting)(complete_graph(nodes, np.ones(3, bool)), key)[0].nodes[:, 1]

    influence = jax.jacobian(outputs)(jnp.array([1.0, 2.0, 3.0]))
    assert influence[:2, 2].tolist() == [0, 0]
    assert influence[0, 1] > 0


def test_weights_by_hand():
    graph = complete_graph(jnp.array([[0.0, 0.0], [np.log(3), 1.0]]), np.ones(2, bool))
    z = 0.75 * 2.1 - 1
    for weighting, share in [
        ("softmax", np.exp(z) / (np.exp(z) + np.e)),
        ("product", 3 * z / (3 * z + 1)),
    ]:
        pruned, gates = gated_layer(weighting)(graph)
        assert gates.values[1] == pytest.approx(z)
        assert pruned.nodes[0, 1] == pytest.approx(share)


def test_self_loops_survive_when_every_gate_closes():
    graph = complete_graph(jnp.array([[-9.0, 1.0], [-9.0, 2.0]]), np.ones(2, bool))
    pruned, gates = gated_layer("softmax")(graph)
    assert pruned.edges.tolist() == [1, 0, 0, 1]
    assert gates.gated.tolist() == [False, True, True, False]
    np.testing.assert_array_equal(pruned.nodes, graph.nodes)


@pytest.mark.parametrize("relative", [False, True])
def test_graphs_batched_by_jraph_do_not_mix(relative):
    layer, graphs = (
        GatedGraphAttention(4, 3, relative_gates=relative, rngs=nnx.Rngs(0)),
        [random_graph(3), random_graph(5, 1)],
    )
    apart = np.concatenate([layer(graph)[0].nodes for graph in graphs])
    np.testing.assert_allclose(layer(jraph.batch(graphs))[0].nodes, apart, atol=1e-6)


def test_a_fully_masked_graph_gives_zeros_and_finite_gradients():
    def total(nodes, logits):
        return attend(complete_graph(nodes, np.zeros(2, bool)), logits).sum()

    value, gradients = jax.value_and_grad(total, (0, 1))(jnp.ones((2, 3)), jnp.ones(4))
    assert value == 0
    assert all(np.isfinite(each).all() for each in gradients)


@pytest.mark.parametrize("offset", [-100.0, 100.0])
def test_relative_gates_ignore_an_offset_that_would_shut_or_open_them_all(offset):
    graph = complete_graph(jnp.array([[offset, 0.0], [offset + 1, 0.0]]), np.ones(2, bool))
    _, absolute = gated_layer("softmax")(graph)
    assert absolute.values[1] == absolute.values[2]
    # Two gated edges standardize to +1 and -1.
    _, relative = gated_layer("softmax", relative_gates=True)(graph)
    assert relative.values.tolist() == pytest.approx(
        [0, 2.1 / (1 + np.exp(-2)) - 1, 0, 0], abs=1e-4
    )
