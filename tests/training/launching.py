"""Starts the training command in watched processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LOCAL = Path(__file__).parents[2] / "launch" / "local.sh"


def launch(flags, folder, *, processes=1, devices=1, cues=None, status=0):
    """Leaves the workdir in `folder / "run"`, and each process's notes beside it."""
    folder.mkdir(exist_ok=True)
    command = [LOCAL, str(processes)] if processes > 1 else [sys.executable, "-m", "jaxverify.main"]
    variables = {
        "PYTHON": sys.executable,
        "JAX_NUM_CPU_DEVICES": str(devices),
        "PYTHONPATH": str(Path(__file__).with_name("watcher")),
        "WATCHER_NOTES": str(folder),
        "WATCHER_CUES": json.dumps(cues or {}),
    }
    result = subprocess.run(
        [*command, f"--workdir={folder / 'run'}", *flags],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode != 0 if status is None else result.returncode == status, result.stderr
    return result


def rounded(value):
    """Equal to any JSON value whose numbers are close."""
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return pytest.approx(value, rel=1e-3, abs=1e-5) if isinstance(value, float) else value
