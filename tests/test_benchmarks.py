import os
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.slow
def test_the_gpu_benchmark_runs_offline_at_a_tiny_size():
    flags = ["--synthetic", "--layers=1", "--width=32", "--claims=20", "--batches=1"]
    output = subprocess.check_output(
        [sys.executable, BENCHMARKS / "train_step.py", *flags],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "JAX_PLATFORMS": "cpu"},
        text=True,
    )
    (total,) = (line.split() for line in output.splitlines() if line.split()[0] == "all")
    assert 16 * 50 < int(total[1]) < 16 * 2048
    assert float(total[-1].removesuffix("x")) > 0
    assert "of the matrix rate" in output
