"""Trains a task, resuming if it can, and exports the best model."""

import collections
import contextlib
import logging
import math
import sys
from collections.abc import Iterator
from typing import cast

import jax
import jax.numpy as jnp
from tqdm import tqdm

from jaxverify import stopping
from jaxverify.errors import UserError
from jaxverify.processes import is_leader, run_devices
from jaxverify.task import Stage, StagedTask
from jaxverify.training.checkpoints import Checkpoints
from jaxverify.training.history import History
from jaxverify.training.record import record_experiments
from jaxverify.training.step import TrainState
from jaxverify.training.trainer import Report, Trainer
from jaxverify.training.workdir import Workdir

_log = logging.getLogger(__name__)


def train(task: Stage, workdir: Workdir) -> None:
    """Leaves the exported model in the workdir's `model`."""
    task.prepare()
    stages = getattr(task, "earlier_stages", {})
    record_experiments({workdir: task} | {workdir.stage(name): stages[name] for name in stages})
    if task.config.batch_size % (devices := len(run_devices())):
        _log.info("batch_size is no multiple of the %d devices, so some compute padding.", devices)
    steps_left = task.config.max_steps or sys.maxsize
    if stages:
        for name, stage in stages.items():
            _log.info("Stage %s", name)
            steps_left -= _train_stage(stage, workdir.stage(name), steps_left)
        _log.info("Last stage")
        models = {name: workdir.folder / name / "model" for name in stages}
        cast(StagedTask, task).start_from(models)
    _train_stage(task, workdir, steps_left)


def _train_stage(task: Stage, workdir: Workdir, max_steps: int) -> int:
    """Returns how many of `max_steps` the stage takes."""
    with contextlib.closing(_Loop(task, workdir)) as loop:
        stop = loop.train(max_steps)
        loop.export()
    return stop


class _Loop:
    def __init__(self, task: Stage, workdir: Workdir) -> None:
        self._task, self._workdir = task, workdir
        self._trainer = Trainer(task)
        self._history = History(workdir.folder)
        self._checkpoints = Checkpoints(
            workdir.checkpoints, task.config.keep_checkpoints, self._history.best_step
        )

    def train(self, max_steps: int) -> int:
        task, trainer = self._task, self._trainer
        stop = min(trainer.total_steps, max_steps)
        self._history.resume(self._checkpoints.steps())
        if step := self._checkpoints.latest_step() or 0:
            _log.info("Resuming from step %d", step)
            self._restore(step)
            self._validate_if_due(step, stop)
        reports = trainer.steps(task.batches(trainer.model, range(step, stop)))
        with _progress_bar(step, stop) as progress:
            while step < stop:
                periods = (task.steps_per_epoch, task.config.checkpoint_every)
                next_save = min(stop, *(step + each - step % each for each in periods))
                with stopping.deferred():
                    step = self._take_steps(reports, range(step, next_save), progress)
                    self._save(step)
                with self._saying_where_it_stopped(step):
                    stopping.stop_if_requested()
                    self._validate_if_due(step, stop)
        return stop

    def export(self) -> None:
        if best := self._history.best_step():
            self._restore(best)
        save = self._task.export(self._trainer.model, self._history.validations.get(best or 0))
        with stopping.deferred():
            self._workdir.share(lambda: save(self._workdir.folder / "model"))
        _log.info("Exported step %d to %s/model", int(self._trainer.state.step), self._workdir)

    def close(self) -> None:
        self._history.close()
        self._checkpoints.close()

    def _take_steps(self, reports: Iterator[Report], steps: range, progress: tqdm) -> int:
        """Returns the step reached, which after a signal is short of the last."""
        unread: collections.deque[Report] = collections.deque()
        done, last = steps.start, steps.stop
        while done < last:
            # Reports are read one step late, so that the device always has work queued.
            while len(unread) < min(2, last - done):
                unread.append(next(reports))
            report, done = jax.device_get(unread.popleft()), done + 1
            scalars = {name: float(each) for name, each in report.metrics.items()}
            if not all(map(math.isfinite, scalars.values())):
                raise self._divergence(done)
            self._history.write("train", done, scalars)
            progress.set_postfix(loss=f"{scalars['loss']:.3f}", refresh=False)
            progress.update()
            if report.stop:
                last = done + len(unread)
        return done

    def _save(self, step: int) -> None:
        if not _all_finite(self._trainer.state):
            raise self._divergence(step)
        self._workdir.write(self._history.flush)
        self._checkpoints.save(self._trainer.state)

    def _restore(self, step: int) -> None:
        self._trainer.state = self._checkpoints.restore(step, self._trainer.state)

    def _validate_if_due(self, step: int, stop: int) -> None:
        """Follows the step's checkpoint, so that a stop in the middle costs no training."""
        is_due = step % self._task.steps_per_epoch == 0 or step == stop
        if not is_due or step in self._history.validations:
            return
        if validation := self._task.validate(self._trainer.model):
            self._history.write("validation", step, validation)
            _log.info("Step %d: validation score %.3f", step, validation["score"])

    @contextlib.contextmanager
    def _saying_where_it_stopped(self, step: int) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt, SystemExit:
            _log.info("Stopping at step %d. Run the same command to resume.", step)
            raise

    def _divergence(self, step: int) -> UserError:
        last = self._checkpoints.latest_step()
        kept = f"The last good checkpoint, step {last}, is kept" if last else "Nothing was saved"
        return UserError(
            f"non-finite loss or weights at step {step}. {kept}. "
            "Try lower --config.optimizer.learning_rates in another --workdir."
        )


def _progress_bar(start: int, stop: int) -> tqdm:
    """In a log file, the bar is redrawn only twice a minute."""
    interval = 0.1 if sys.stderr.isatty() else 30
    return tqdm(
        desc="Training",
        unit="step",
        initial=start,
        total=max(start, stop),
        smoothing=0.02,
        mininterval=interval,
        maxinterval=max(interval, 10),
        disable=not is_leader(),
    )


@jax.jit
def _all_finite(state: TrainState) -> jax.Array:
    return jnp.array([jnp.isfinite(leaf).all() for leaf in jax.tree.leaves(state)]).all()
