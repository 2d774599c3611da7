"""Trains a task, resuming if it can, and exports the best model."""

import collections
import contextlib
import functools
import logging
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import jax
import jax.numpy as jnp
from tqdm import tqdm

from jaxverify.devices import prefetch, sharding
from jaxverify.errors import UserError
from jaxverify.parameters import Parameters, get_parameters, with_parameters
from jaxverify.task import Examples, Stage, StagedTask
from jaxverify.training.checkpoints import Checkpoints
from jaxverify.training.history import History
from jaxverify.training.optimizer import make_optimizer
from jaxverify.training.sharding import shard_batch
from jaxverify.training.step import Metrics, TrainState, train_step
from jaxverify.training.workdir import record_experiment

_log = logging.getLogger(__name__)


class Trainer:
    """A task's model, split into trained and frozen weights, and its compiled step."""

    def __init__(self, task: Stage) -> None:
        self._task = task
        model = task.create_model()
        weights = jax.device_put(get_parameters(model), sharding())
        groups = {name: group for name in weights if (group := task.parameter_group(model, name))}
        self._outline = jax.eval_shape(lambda: model)
        self._frozen = {name: each for name, each in weights.items() if name not in groups}
        self._key = jax.random.key(task.config.seed)

        # The schedule ignores `max_steps`, so a run that is cut short can be resumed to its end.
        self.total_steps = task.config.epochs * task.steps_per_epoch
        optimizer = make_optimizer(task.config.optimizer, groups, self.total_steps)
        params = {name: weights[name] for name in groups}
        self.state = jax.device_put(TrainState.create(params, optimizer), sharding())
        self._step = jax.jit(
            functools.partial(train_step, loss_fn=self._loss, optimizer=optimizer),
            donate_argnums=0,
            out_shardings=sharding(),
        )

    @property
    def model(self) -> Any:
        """Valid until the next step, which reuses its memory."""
        return with_parameters(self._outline, self._frozen | self.state.params)

    def steps(self, batches: Iterator[Examples]) -> Iterator[Metrics]:
        """Starts one step per item and yields its metrics, without waiting for the device."""
        config = self._task.config
        sharded = (
            shard_batch(each, config.batch_size, config.micro_batch_tokens) for each in batches
        )
        for batch in prefetch(sharded):
            self.state, metrics = self._step(self.state, self._frozen, batch, self._key)
            yield metrics

    def _loss(
        self, params: Parameters, frozen: Parameters, example: Any, key: jax.Array
    ) -> Metrics:
        return self._task.loss(with_parameters(self._outline, frozen | params), example, key)


def train(task: Stage, workdir: Path) -> None:
    """Leaves the exported model in `workdir / "model"`."""
    task.prepare()
    record_experiment(workdir, task)
    steps_left = task.config.max_steps or sys.maxsize
    if stages := getattr(task, "earlier_stages", None):
        for name, stage in stages.items():
            _log.info("Stage %s", name)
            (workdir / name).mkdir(exist_ok=True)
            record_experiment(workdir / name, stage)
            steps_left -= _train_stage(stage, workdir / name, steps_left)
        _log.info("Last stage")
        cast(StagedTask, task).start_from({name: workdir / name / "model" for name in stages})
    _train_stage(task, workdir, steps_left)


def _train_stage(task: Stage, workdir: Path, max_steps: int) -> int:
    """Returns how many of `max_steps` the stage takes."""
    trainer = Trainer(task)
    with contextlib.closing(Checkpoints(workdir / "checkpoints")) as checkpoints:
        if start := checkpoints.latest_step() or 0:
            _log.info("Resuming from step %d", start)
            trainer.state = checkpoints.restore(start, trainer.state)
        stop = min(trainer.total_steps, max_steps)
        with contextlib.closing(History(workdir, start)) as history:
            _run(task, trainer, range(start, stop), checkpoints, history)

        validation = None
        if best := checkpoints.best():
            step, validation = best
            trainer.state = checkpoints.restore(step, trainer.state)
        task.export(trainer.model, validation, workdir / "model")
        _log.info("Exported step %d to %s", int(trainer.state.step), workdir / "model")
    return stop


def _run(
    task: Stage, trainer: Trainer, steps: range, checkpoints: Checkpoints, history: History
) -> None:
    results = trainer.steps(task.batches(trainer.model, steps))
    unread: collections.deque[tuple[int, Metrics]] = collections.deque()
    with _progress_bar(steps) as progress:
        for step, metrics in enumerate(results, start=steps.start + 1):
            validates = step % task.steps_per_epoch == 0 or step == steps.stop
            saves = validates or step % task.config.checkpoint_every == 0
            unread.append((step, metrics))
            # Metrics are read one step late, so that the device always has work queued.
            while len(unread) > (0 if saves else 1):
                done, arrays = unread.popleft()
                scalars = {name: float(each) for name, each in jax.device_get(arrays).items()}
                if not all(map(math.isfinite, scalars.values())):
                    raise _divergence(done, checkpoints)
                history.write("train", done, scalars)
                progress.set_postfix(loss=f"{scalars['loss']:.3f}", refresh=False)
                progress.update()
            if saves:
                if not _all_finite(trainer.state):
                    raise _divergence(step, checkpoints)
                validation = task.validate(trainer.model) if validates else None
                if validation:
                    history.write("validation", step, validation)
                    _log.info("Step %d: validation score %.3f", step, validation["score"])
                checkpoints.save(trainer.state, validation)


def _progress_bar(steps: range) -> tqdm:
    """In a log file, the bar is redrawn only twice a minute."""
    interval = 0.1 if sys.stderr.isatty() else 30
    return tqdm(
        desc="Training",
        unit="step",
        initial=steps.start,
        total=max(steps.start, steps.stop),
        smoothing=0.02,
        mininterval=interval,
        maxinterval=max(interval, 10),
    )


@jax.jit
def _all_finite(state: TrainState) -> jax.Array:
    return jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(state)]).all()


def _divergence(step: int, checkpoints: Checkpoints) -> UserError:
    last = checkpoints.latest_step()
    kept = f"The last good checkpoint, step {last}, is kept" if last else "Nothing was saved"
    return UserError(
        f"non-finite loss or weights at step {step}. {kept}. "
        "Try lower --config.optimizer.learning_rates in another --workdir."
    )
