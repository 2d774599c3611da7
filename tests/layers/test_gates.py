import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxverify.layers import HardConcrete, deterministic_gates, expected_l0, sample_gates

LOGITS = jnp.array([-3.0, -0.5, 0.0, 1.0, 3.0])


@pytest.mark.parametrize("distribution", [HardConcrete(), HardConcrete(-0.1, 1.1, 0.5)])
def test_expected_l0_equals_a_monte_carlo_estimate(distribution):
    gates = sample_gates(jax.random.key(0), jnp.tile(LOGITS, (200_000, 1)), distribution)
    # The standard error is at most 0.0011.
    np.testing.assert_allclose((gates > 0).mean(0), expected_l0(LOGITS, distribution), atol=0.004)


def test_samples_reach_both_ends_and_follow_the_key():
    gates = sample_gates(jax.random.key(0), jnp.zeros(1000))
    assert (gates.min(), gates.max()) == (0, 1)
    np.testing.assert_array_equal(gates, sample_gates(jax.random.key(0), jnp.zeros(1000)))
    assert (gates != sample_gates(jax.random.key(1), jnp.zeros(1000))).any()


def test_deterministic_value():
    assert deterministic_gates(jnp.array(math.log(3))) == pytest.approx(0.75 * 2.1 - 1)


def test_a_stretch_that_cannot_close_is_refused():
    with pytest.raises(ValueError, match="lower < 0"):
        HardConcrete(lower=0.1)
