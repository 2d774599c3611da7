"""Every public pure function gives the same result under jit, vmap and pmap, and has a gradient."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.test_util import check_grads

from jaxverify import layers
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.loss import prune_loss

MASK = np.array([True, True, True, False])


def gat(kind, x, *key, **options):
    return kind(4, 3, **options, rngs=nnx.Rngs(0))(layers.complete_graph(x, MASK), *key)


def loss(x, _):
    outputs = PassageOutputs(x[0, 0], x[0, :2], x[1], x[:, :3], x[None], x[2, 2], jnp.array(6))
    return prune_loss(outputs, PassageTargets(1, np.arange(4) == 1, True, 0.5), MASK)["loss"]


FUNCTIONS = {
    "sample_gates": lambda x, key: layers.sample_gates(key, x),
    "deterministic_gates": lambda x, _: layers.deterministic_gates(x),
    "expected_l0": lambda x, _: layers.expected_l0(x),
    "attention_pool": lambda x, _: layers.attention_pool(x, x[0], np.stack([MASK, ~MASK])),
    "masked_standardize": lambda x, _: layers.masked_standardize(x, MASK),
    "pair_features": lambda x, _: layers.pair_features(x[0], x[1:]),
    "attend": lambda x, _: layers.attend(layers.complete_graph(x, MASK), x.ravel()),
    "gat": lambda x, _: gat(layers.GraphAttention, x).nodes,
    "gated_gat": lambda x, key: gat(layers.GatedGraphAttention, x, key)[0].nodes,
    "product_gat": lambda x, key: (
        gat(layers.GatedGraphAttention, x, key, weighting="product", relative_gates=True)[0].nodes
    ),
    "prune_loss": loss,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_transforms(name):
    function, count = FUNCTIONS[name], jax.local_device_count()
    xs = np.random.RandomState(0).randn(count, 4, 4).astype(np.float32)
    keys = jax.random.split(jax.random.key(0), count)
    expected = np.stack([function(jnp.asarray(x), key) for x, key in zip(xs, keys, strict=True)])

    np.testing.assert_allclose(jax.jit(function)(xs[0], keys[0]), expected[0], atol=1e-5)
    np.testing.assert_allclose(jax.vmap(function)(jnp.asarray(xs), keys), expected, atol=1e-5)
    np.testing.assert_allclose(jax.pmap(function)(xs, keys), expected, atol=1e-5)
    compiled = jax.jit(lambda x: function(x, keys[0]))
    check_grads(compiled, (xs[0],), order=1, modes=["rev"], eps=1e-3, atol=1e-2, rtol=1e-2)
