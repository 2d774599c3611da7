"""Times calls and whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxverify.encoders.products import matmul

JAXVERIFY = Path(sys.executable).with_name("jaxverify")

# A child's peak memory starts from its parent's, so a small process stands between.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def run(*command: object, environment: Mapping[str, str] | None = None) -> Usage:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", _WATCH, *map(str, command)],
        env={**os.environ, **(environment or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    kilobytes = int(done.stdout) / (1024 if sys.platform == "darwin" else 1)
    return Usage(time.perf_counter() - start, kilobytes * 1024 / 1e9)


def seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function(*arguments))
    return time.perf_counter() - start


def matrix_rate(dtype: DTypeLike) -> float:
    """Operations a second, in the best of five large square products."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    square = jax.random.normal(jax.random.key(0), (size, size), jnp.dtype(dtype))
    product = jax.jit(lambda x: matmul(x, x, dtype))
    return 2 * size**3 / min(seconds(product, square) for _ in range(5))


def report(work: str, ours: float, others: Mapping[str, float], note: object = "") -> None:
    ratios = (f"{name} {each:.2f} s ({each / ours:.2f}x)" for name, each in others.items())
    print(f"{work}: jaxverify {ours:.2f} s", *ratios, *filter(None, [note]), sep="; ", flush=True)
