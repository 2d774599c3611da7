"""`python -m jaxverify.table`, as users run it."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from jaxverify import Verifier
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.errors import UserError
from jaxverify.table.rows import plan_rows
from jaxverify.table.runs import Runs

EXAMPLE = Path(__file__).parents[2] / "examples" / "linear_head.py"


@pytest.fixture(scope="module")
def overrides(nli_folder):
    changes = {
        "encoder": nli_folder,
        "data_dir": SAMPLE_FOLDER,
        "tuning.frozen_layers": 2,
        "reading.lengths": "(192,)",
        "model.input_dim": 12,
        "model.hidden_dim": 8,
        "epochs": 1,
    }
    return [f"--config.{key}={value}" for key, value in changes.items()]


def table(*flags, cwd):
    command = [sys.executable, "-m", "jaxverify.table", *flags]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result


def test_a_table_with_a_head_of_ones_own_resumes_and_reports_its_runs(overrides, tmp_path):
    flags = ["--config=prune_frozen", f"--variants={EXAMPLE}", "--seeds=2", "--l0=5", *overrides]
    folder = tmp_path / "runs" / "prune_frozen-table"
    part = table(*flags, "--part=2/6", cwd=tmp_path)
    assert "5 runs are left" in part.stderr
    assert not part.stdout
    weights = folder / "linear_head" / "seed-0" / "model" / "weights.safetensors"
    written = weights.stat().st_mtime_ns

    rest = table(*flags, cwd=tmp_path)
    assert "Run 5 of 5" in rest.stderr
    assert "Caching" not in rest.stderr.partition("Run 3 of 5")[2]
    assert weights.stat().st_mtime_ns == written
    assert rest.stdout == (folder / "table.md").read_text()
    assert rest.stdout.count("| linear_head |") == 2

    with (folder / "table.csv").open() as file:
        records = {(r["protocol"], r["row"], r["metric"]): r for r in csv.DictReader(file)}
    assert {key[0] for key in records} == {"open", "sampled"}
    for row in ("full", "linear_head", "l0=5"):
        runs = [json.loads(p.read_text()) for p in sorted(folder.glob(f"{row}/*/metrics.json"))]
        mean = sum(each["sentence_selection_f1"] for each in runs) / 2
        record = records["open", row, "sentence_selection_f1"]
        assert float(record["mean"]) == pytest.approx(mean, abs=1e-4)
        assert mean > 0
    record = json.loads((folder / "l0=5" / "seed-1" / "config.json").read_text())["config"]
    assert (record["loss"]["l0"], record["seed"]) == (5, 1)
    assert {"0.03", "5", "dev, sampled"} <= set(
        ElementTree.parse(folder / "edges.svg").getroot().itertext()
    )

    rows = plan_rows("prune_frozen", [str(EXAMPLE)], [], overrides)  # Registers the head.
    (result,) = Verifier.load(weights.parent).verify("Salt raises blood pressure.")
    assert result.abstracts_read > 0

    assert Runs(rows, 2, None, str(folder)).scores()
    rows[0].config.epochs = 2
    with pytest.raises(UserError, match="different experiment"):
        Runs(rows, 2, None, str(folder)).complete(0, 1)


@pytest.mark.parametrize(
    ("config", "variants", "flags", "protocols", "message"),
    [
        ("prune_frozen:kgat", None, [], None, "--variants"),
        ("prune_frozen", ["absent"], [], None, "no variant 'absent'"),
        ("prune_frozen", ["kgat", "kgat"], [], None, "two rows"),
        ("prune_frozen", ["verqcs.py"], [], None, "bad --config|unknown config key"),
        ("prune_frozen", [], ["--config.epocs=2"], None, "epocs"),
        ("prune_frozen", [], ["--config.protocol=oracle"], None, "--protocols"),
        ("prune_frozen", [], [], ["open", "closed"], "closed"),
        ("prune_frozen", ["prune.py"], [], None, "same data"),
    ],
)
def test_mistakes_are_refused_before_any_training(
    config, variants, flags, protocols, message, overrides, tmp_path
):
    with pytest.raises(UserError, match=message):
        Runs(plan_rows(config, variants, [], [*overrides, *flags]), 3, protocols, str(tmp_path))
    assert not any(tmp_path.iterdir())
