import jax.numpy as jnp
import pytest

from jaxverify import devices
from jaxverify.encoders.products import matmul


def test_a_cpu_rounds_the_operands_and_not_the_sums():
    # bfloat16 has eight significant bits: it holds neither 257 nor the sum.
    assert matmul(jnp.array([[257.0, 0.5]]), jnp.ones((2, 1)), jnp.bfloat16).tolist() == [[256.5]]


@pytest.mark.parametrize(("has_it", "expected"), [(True, "bfloat16"), (False, "float32")])
def test_auto_is_bfloat16_only_where_the_cpu_has_it(has_it, expected, monkeypatch):
    monkeypatch.setattr(devices, "_cpu_multiplies_bfloat16", lambda: has_it)
    assert devices.compute_dtype("auto") == jnp.dtype(expected)
    assert devices.compute_dtype("float32") == jnp.float32
