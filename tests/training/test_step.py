import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxverify.experiment import OptimizerConfig
from jaxverify.placement import Examples, Shape, data_mesh
from jaxverify.training.optimizer import learning_rate_schedule, make_optimizer
from jaxverify.training.sharding import shard_batch
from jaxverify.training.step import PADDING, Batch, TrainState, train_step

SGD = optax.sgd(0.1)
KEY = jax.random.key(0)
STATE = TrainState.create(jnp.array(1.0), SGD)


def noisy_loss(weight, noise, x, key):
    return {"loss": (weight * x + noise * jax.random.normal(key)) ** 2}


step = functools.partial(train_step, loss_fn=noisy_loss, optimizer=SGD)


def batch(count, *shape):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    return Batch(numbers + 1.0, np.where(numbers < count, numbers, PADDING))


def test_one_step_by_hand():
    state, metrics = jax.jit(step)(STATE, 0.0, batch(2, 1, 4), KEY)
    assert metrics == pytest.approx({"loss": 2.5, "gradient_norm": 5})
    assert (state.step, state.params) == pytest.approx((1, 0.5))


def test_the_result_does_not_depend_on_how_a_batch_is_divided():
    expected, expected_metrics = step(STATE, 1.0, batch(5, 1, 5), KEY)
    devices = jax.local_device_count()
    mapped = jax.pmap(functools.partial(step, axis_name="d"), "d", in_axes=(None, None, 0, None))
    examples = Examples(range(5), Shape(1, 10), lambda n, _: np.float32(n + 1))
    sharded = shard_batch(examples, 7, micro_batch_tokens=20)
    for state, metrics in [
        step(STATE, 1.0, batch(5, 4, 2), KEY),
        jax.jit(step)(STATE, 1.0, sharded, KEY),
        jax.jit(functools.partial(step, mesh=data_mesh()))(STATE, 1.0, sharded, KEY),
        mapped(STATE, 1.0, batch(5, devices, 2, 3), KEY),
    ]:
        np.testing.assert_allclose(state.params, expected.params, rtol=1e-5)
        np.testing.assert_allclose(metrics["loss"], expected_metrics["loss"], rtol=1e-5)


def test_noise_changes_with_the_step():
    losses = [step(STATE._replace(step=n), 1.0, batch(2, 1, 2), KEY)[1]["loss"] for n in (0, 1)]
    assert losses[0] != losses[1]


def test_the_step_can_be_mapped_over_seeds_and_differentiated():
    keys = jax.random.split(KEY, 3)
    states, _ = jax.vmap(step, (None, None, None, 0))(STATE, 1.0, batch(4, 2, 2), keys)
    assert states.params[1] == pytest.approx(step(STATE, 1.0, batch(4, 2, 2), keys[1])[0].params)
    slope = jax.grad(lambda w: step(STATE._replace(params=w), 0.0, batch(2, 2, 1), KEY)[0].params)
    assert slope(1.0) == pytest.approx(1 - 0.1 * 5)


def test_the_schedule_warms_up_then_decays():
    schedule = learning_rate_schedule(OptimizerConfig(warmup_share=0.2, final_rate_share=0), 3, 10)
    assert [schedule(n) for n in (0, 1, 2, 6, 10)] == pytest.approx([1, 2, 3, 1.5, 0])
    assert learning_rate_schedule(OptimizerConfig(), 3, 10)(0) == 3


def test_each_group_has_its_own_rate():
    params = {"a": jnp.ones(()), "b": jnp.ones(())}
    config = OptimizerConfig({"slow": 0.001, "fast": 0.1})
    optimizer = make_optimizer(config, {"a": "slow", "b": "fast"}, 10)
    updates, _ = optimizer.update(params, optimizer.init(params), params)
    assert updates == pytest.approx({"a": -0.001, "b": -0.1}, rel=1e-4)
