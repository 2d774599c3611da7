"""`python -m jaxverify.main`, as users run it."""

import json
import shutil
from pathlib import Path

import pytest

from jaxverify.config_files import load_config
from jaxverify.data.dataset import SAMPLE_FOLDER
from jaxverify.errors import UserError
from tests import tiny

CONFIGS = Path(__file__).parents[1] / "configs"


def succeed(*flags, cwd):
    result = tiny.run_main(*flags, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result


def test_the_papers_recipe_on_a_folder_laid_out_like_pubmedbert(bert_folder, tmp_path):
    encoder = shutil.copytree(bert_folder, tmp_path / "pubmedbert")
    flags = [
        f"--config={CONFIGS / 'prune.py'}",
        f"--config.encoder={encoder}",
        f"--config.data_dir={SAMPLE_FOLDER}",
        "--config.batch_size=4",
        "--config.reading.lengths=(192,)",
        "--config.max_eval_examples=3",
    ]
    workdir = tmp_path / "runs" / "prune"
    succeed(*flags, "--mode=prepare", cwd=tmp_path)
    assert not workdir.exists()

    trained = succeed(*flags, "--config.max_steps=2", cwd=tmp_path)
    metrics = json.loads((workdir / "metrics.json").read_text())
    assert json.loads(trained.stdout) == metrics
    assert (metrics["protocol"], metrics["split"]) == ("open", "dev")
    assert [row["id"] for row in tiny.read_jsonl(workdir / "predictions.jsonl")] == [4, 5, 6]

    assert "Resuming from step 2" in succeed(*flags, "--config.max_steps=3", cwd=tmp_path).stderr
    assert [row["step"] for row in tiny.read_jsonl(workdir / "history.jsonl")] == [1, 2, 3]

    shutil.rmtree(encoder)  # A fully fine-tuned model stands alone.
    evaluated = succeed(*flags, "--mode=eval", "--config.protocol=oracle", cwd=tmp_path)
    assert json.loads(evaluated.stdout)["protocol"] == "oracle"
    succeed(*flags, "--mode=predict", cwd=tmp_path)
    assert [row["id"] for row in tiny.read_jsonl(workdir / "predictions.jsonl")] == [73, 74, 75]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "pass --config=FILE, or one of: demo, extractor, prune"),
        (["--config=absent"], "no config file 'absent'"),
        (["--config=demo:absent"], "variant"),
        (["--config=demo", "--config.bach_size=2"], "bach_size"),
        (["--config=demo", "--config.batch_size=0"], "--config.batch_size"),
        (["--config=prune_cpu", "--config.data_dir=absent"], "--config.data_dir must name"),
        (["--config=demo", "--config.encoder=/absent/encoder"], "--config.encoder=FOLDER"),
        (["--config", "demo", "--mode=eval"], "holds no exported model"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(flags, message, tmp_path):
    result = tiny.run_main(*flags, cwd=tmp_path)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_config_file_that_fails_is_reported_with_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("def get_config():\n    return 1 / 0\n")
    with pytest.raises(UserError, match=r'(?s)mine.py", line 2.*ZeroDivisionError'):
        load_config(str(tmp_path / "mine.py"))
