"""The scripts in launch/, with stand-ins for the commands that they call."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests import tiny

LAUNCH = Path(__file__).parents[1] / "launch"
FLAGS = ["--config=prune", "--config.data_dir=my $(data); 'x'", "--config.reading.lengths=(64, 96)"]


@pytest.fixture
def run_script(tmp_path):
    """Each stand-in notes its arguments, prints its text and exits with its status."""

    def run(script, *arguments, **stand_ins):
        calls = tmp_path / "calls.jsonl"
        for name, (text, status) in stand_ins.items():
            (tmp_path / name).write_text(
                f"#!{sys.executable} -S\nimport json, sys\n"
                f"with open({str(calls)!r}, 'a') as file:\n"
                f"    file.write(json.dumps([{name!r}, *sys.argv[1:]]) + '\\n')\n"
                f"print({text!r})\nsys.exit({status})\n"
            )
            (tmp_path / name).chmod(0o755)
        variables = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "4", "PYTHON": "python3"}
        variables |= {"SLURM_ARRAY_TASK_ID": "2", "SLURM_ARRAY_TASK_COUNT": "5"}
        variables["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
        result = subprocess.run([LAUNCH / script, *arguments], env=os.environ | variables)
        return result.returncode, tiny.read_jsonl(calls)

    return run


def test_local_starts_each_process_with_the_flags(run_script):
    status, (_, *calls) = run_script("local.sh", "3", *FLAGS, python3=("1234", 0))
    assert (status, calls) == (0, [["python3", "-m", "jaxverify.main", *FLAGS]] * 3)


@pytest.mark.parametrize(
    ("status", "state", "requeues"),
    [(143, "RUNNING", True), (143, "COMPLETING", False), (1, "RUNNING", False), (0, "", False)],
)
def test_slurm_requeues_only_what_was_stopped_and_not_cancelled(
    status, state, requeues, run_script
):
    stand_ins = {"srun": ("", status), "squeue": (state, 0), "scontrol": ("", 0)}
    returned, calls = run_script("slurm.sh", *FLAGS, **stand_ins)
    assert (returned, calls[0][-5:]) == (status, ["-m", "jaxverify.main", *FLAGS])
    assert (["scontrol", "requeue", "7"] in calls) == requeues


def test_each_task_of_an_array_does_its_part_of_the_table(run_script):
    status, calls = run_script("slurm_table.sh", *FLAGS, python3=("", 3))
    assert (status, calls) == (3, [["python3", "-m", "jaxverify.table", "--part=2/5", *FLAGS]])


def test_tpu_sends_the_flags_through_a_remote_shell_unchanged(run_script):
    status, calls = run_script("tpu.sh", "pod", "us-east5-a", *FLAGS, gcloud=("", 0), git=("", 0))
    remote = [each for each in calls if each[0] == "gcloud"]
    assert (status, [each[4] for each in remote]) == (0, ["scp", "ssh", "ssh"])
    assert all({"--zone=us-east5-a", "--worker=all"} <= set(each) for each in remote)
    show = shlex.join([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"])
    received = subprocess.check_output(
        ["bash", "-c", show + remote[-1][-1].partition("jaxverify.main")[2]]
    )
    assert json.loads(received) == ["--distributed", *FLAGS]
