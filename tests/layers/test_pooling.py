import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxverify.layers import attention_pool, positional_encoding
from jaxverify.layers.dropout import dropout


def test_attention_pool_by_hand():
    states = jnp.array([[0.0, 4.0], [np.log(3), 8.0], [50.0, 50.0]])
    pooled = attention_pool(states, jnp.array([1.0, 0.0]), np.array([[True, True, False]]))
    assert pooled[0, 1] == pytest.approx(0.25 * 4 + 0.75 * 8)


def test_an_empty_span_pools_to_zero_with_finite_gradients():
    value, gradient = jax.value_and_grad(
        lambda states: attention_pool(states, jnp.ones(2), np.zeros((1, 3), bool)).sum()
    )(jnp.ones((3, 2)))
    assert value == 0
    assert np.isfinite(gradient).all()


def test_positional_encoding_by_hand():
    expected = [np.sin(3), np.cos(3), np.sin(0.03), np.cos(0.03)]
    np.testing.assert_allclose(positional_encoding(np.array(3), 4), expected, atol=1e-6)


def test_dropout_drops_its_rate_and_keeps_the_mean():
    dropped = dropout(jnp.ones((999, 301)), 0.1, jax.random.key(0))
    assert (dropped == 0).mean() == pytest.approx(0.1, abs=0.004)
    assert dropped.mean() == pytest.approx(1, abs=0.003)
