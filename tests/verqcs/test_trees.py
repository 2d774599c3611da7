import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxverify.layers import (
    FactorAttention,
    Forest,
    GraphConvolution,
    decompose,
    forest_graph,
    root_weights,
)
from jaxverify.verqcs.trees import find_trees
from tests.verqcs.figures import FIGURE_2, FIGURE_3B, structure


def words(found, tree):
    return [found.words(found.entities[each]) for each in tree.entities]


def test_figure_2_has_two_root_trees():
    first, second = find_trees(FIGURE_2)
    assert first.is_root and second.is_root
    assert words(FIGURE_2, first) == ["Cats", "can", "pass", "the virus", "other cats"]
    assert words(FIGURE_2, second) == [
        "no proof",
        "the animals",
        "can",
        "pass",
        "COVID-19",
        "humans",
    ]


def test_figure_3b_has_one_root_tree_with_one_nested_tree():
    nested, root = find_trees(FIGURE_3B)
    assert (nested.is_root, nested.depth, root.is_root, root.depth) == (False, 1, True, 2)
    assert words(FIGURE_3B, nested) == ["Patients", "greater", "baseline LAP volume"]
    # The siblings after the nested association are kept.
    assert words(FIGURE_3B, root) == ["greater", "more likely", "benefit from", "statin therapy"]
    assert (root.nested, len(root.relations)) == ([nested.head], 3)


def test_a_cycle_is_rooted_at_its_first_association():
    cycle = structure("a b c", "a:a|a:b|a:c", "0-arg0-1 1-arg0-2 2-arg0-0")
    trees = find_trees(cycle)
    assert [(each.is_root, each.depth) for each in trees] == [(True, 3), (False, 2), (False, 1)]


def grown(head, is_association, related):
    """Algorithm 1's TreeGrow, as a plain search."""
    members, pending = {head}, [head]
    while pending:
        new = set(np.flatnonzero(related[pending.pop()])) - members
        members |= new
        pending += [each for each in new if not is_association[each]]
    return members


def test_decomposition_matches_a_plain_search_under_jit_and_vmap():
    random = np.random.RandomState(0)
    kinds, edges = random.rand(60, 9) < 0.4, random.rand(60, 9, 9) < 0.15
    batched = jax.device_get(jax.jit(jax.vmap(decompose))(kinds, edges))
    for place, (is_association, related) in enumerate(zip(kinds, edges, strict=True)):
        trees = decompose(is_association, related)
        assert all(
            (ours == theirs[place]).all() for ours, theirs in zip(trees, batched, strict=True)
        )
        for head in np.flatnonzero(is_association):
            expected, found = (
                grown(head, is_association, related),
                {*trees.members[head].nonzero()[0]},
            )
            # Only a link back to an earlier association may be cut.
            assert found <= expected
            assert all(is_association[each] and each < head for each in expected - found)
        paths = [np.linalg.matrix_power(trees.nested, steps) for steps in range(10)]
        assert not paths[-1].any()
        assert (trees.roots @ np.any(paths, 0) == is_association).all()


def test_graph_convolution_is_the_dense_formula_on_the_kept_nodes():
    forest = Forest(None, None, None, np.array([0, 0, 0, 4]), np.array([1, 2, 3, 4]))
    nodes = jax.random.normal(jax.random.key(0), (5, 3))
    layer = GraphConvolution(3, 2, rngs=nnx.Rngs(0))
    graph = forest_graph(forest, np.array([True, True, True, False, False]))
    adjacency = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 1]])
    degrees = adjacency.sum(1)
    expected = adjacency / np.sqrt(np.outer(degrees, degrees)) @ layer.projection(nodes[:3])
    np.testing.assert_allclose(layer(graph._replace(nodes=nodes)).nodes[:3], expected, atol=1e-5)


def test_only_factors_attend_and_only_to_factors():
    layer = FactorAttention(6, rngs=nnx.Rngs(0))
    entities, mask = jax.random.normal(jax.random.key(0), (3, 6)), jnp.array([True, False, True])
    before = layer(entities, mask)
    np.testing.assert_array_equal(before[1], entities[1])
    np.testing.assert_allclose(layer(entities.at[1].add(1), mask)[0], before[0], atol=1e-6)
    assert not np.allclose(layer(entities.at[2].add(1), mask)[0], before[0], atol=1e-3)


def test_a_trees_weight_follows_its_best_match():
    keys = jnp.array([[2.0, 0, 0, 0], [0, 2, 0, 0], [3, 0, 0, 0], [-5, 1, 0, 0], [9, 9, 0, 0]])
    claim, evidence = jnp.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]], bool)
    high = 1 / (1 + np.exp(1 - 3))
    expected = [high, 1 - high, high, 1 - high, 0]
    assert root_weights(keys, claim, evidence).sum(0) == pytest.approx(expected, abs=1e-6)
