"""Turns SIGTERM and Ctrl-C into an exit that loses no work, at one point in all processes."""

import contextlib
import signal
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

from jaxverify.processes import are_several, in_any_process


@dataclass
class _State:
    received: int | None = None
    deferred: bool = False


_state = _State()


@contextlib.contextmanager
def handling_signals() -> Iterator[None]:
    """A lone process stops at once, unless `deferred`. Several go on to `stop_if_requested`."""
    earlier = {each: signal.signal(each, _receive) for each in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        # A repeated SIGTERM must not cut the exit short.
        if not _state.received:
            for number, handler in earlier.items():
                signal.signal(number, handler)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """For work that is not saved yet. A signal only sets `requested`."""
    earlier, _state.deferred = _state.deferred, True
    try:
        yield
    finally:
        _state.deferred = earlier


def requested() -> bool:
    """Whether this process has had a signal."""
    return _state.received is not None


def stop_if_requested() -> None:
    """Every process must call this, and all stop if any has had a signal."""
    if not _state.deferred and in_any_process(requested()):
        _stop()


def _receive(number: int, _: object) -> None:
    if number == signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)  # A second Ctrl-C does not wait.
    if requested():
        return
    _state.received = number
    if not _state.deferred and not are_several():
        _stop()


def _stop() -> NoReturn:
    if _state.received == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + signal.SIGTERM)
