"""A task's model on the devices, with its compiled step."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, UInt32

from jaxverify import stopping
from jaxverify.devices import prefetch
from jaxverify.parameters import Parameters, get_parameters, with_parameters
from jaxverify.placement import Examples, data_mesh, place, replicate, sharding
from jaxverify.task import Stage
from jaxverify.training.optimizer import make_optimizer
from jaxverify.training.sharding import shard_batch, split_matrix
from jaxverify.training.step import Batch, Metrics, TrainState, train_step


class Report(NamedTuple):
    metrics: Metrics
    stop: Bool[Array, ""]
    """Whether any process had had a signal. The step carries it, so that no one waits to ask."""


class Trainer:
    def __init__(self, task: Stage) -> None:
        self._task, config = task, task.config
        model = task.create_model()
        model.set_attributes(rematerialize=config.rematerialize, raise_if_not_found=False)
        weights = replicate(get_parameters(model))
        groups = {name: group for name in weights if (group := task.parameter_group(model, name))}
        self._outline = jax.eval_shape(lambda: model)
        self._frozen = {name: each for name, each in weights.items() if name not in groups}
        self._mesh = data_mesh()
        self._key = replicate(jax.random.key_data(jax.random.key(config.seed)))
        self._votes = [place(np.full(self._mesh.size, each), sharding(0)) for each in (False, True)]

        # The schedule ignores `max_steps`, so a run that is cut short can be resumed to its end.
        self.total_steps = config.epochs * task.steps_per_epoch
        self._optimizer = make_optimizer(config.optimizer, groups, self.total_steps)
        params = {name: weights[name] for name in groups}
        create = functools.partial(TrainState.create, optimizer=self._optimizer)
        layout: Any = sharding()
        if config.shard_weights:
            layout = jax.tree.map(split_matrix, jax.eval_shape(create, params))
        self.state: TrainState = jax.jit(create, out_shardings=layout)(params)
        self.step = jax.jit(self._step, donate_argnums=0, out_shardings=(layout, sharding()))

    @property
    def model(self) -> Any:
        """Whole on every device. Valid until the next step, which reuses its memory."""
        return with_parameters(self._outline, self._frozen | replicate(self.state.params))

    def shard(self, examples: Examples) -> Batch:
        config = self._task.config
        return shard_batch(examples, config.batch_size, config.micro_batch_tokens)

    def step_arguments(self, batch: Batch) -> tuple[TrainState, Parameters, Batch, Array, Array]:
        return self.state, self._frozen, batch, self._key, self._votes[stopping.requested()]

    def steps(self, batches: Iterator[Examples]) -> Iterator[Report]:
        """Starts one step per item and yields its report, without waiting for the device."""
        for batch in prefetch(map(self.shard, batches)):
            self.state, report = self.step(*self.step_arguments(batch))
            yield report

    def _step(
        self,
        state: TrainState,
        frozen: Parameters,
        batch: Batch,
        key: UInt32[Array, "words"],
        votes: Bool[Array, "devices"],
    ) -> tuple[TrainState, Report]:
        state, metrics = train_step(
            state,
            frozen,
            batch,
            jax.random.wrap_key_data(key),
            loss_fn=self._loss,
            optimizer=self._optimizer,
            mesh=self._mesh,
        )
        return state, Report(metrics, votes.any())

    def _loss(
        self, params: Parameters, frozen: Parameters, example: Any, key: jax.Array
    ) -> Metrics:
        return self._task.loss(with_parameters(self._outline, frozen | params), example, key)
