import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests import tiny

ROOT = Path(__file__).parents[1]


def test_an_installed_copy_trains_without_the_checkout_or_pytorch(
    nli_folder, tmp_path, monkeypatch
):
    ignored = shutil.ignore_patterns(".*", "runs", "build", "*.egg-info")
    source, installed = (
        shutil.copytree(ROOT, tmp_path / "source", ignore=ignored),
        tmp_path / "site",
    )
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed, source]
    subprocess.run(install, check=True, capture_output=True)
    shutil.rmtree(source)
    (installed / "torch.py").write_text("raise ImportError('PyTorch is not a dependency')")
    monkeypatch.setenv("PYTHONPATH", str(installed))

    flags = [
        f"--config.encoder={nli_folder}",
        "--config.tuning.frozen_layers=1",
        "--config.max_steps=2",
    ]
    result = tiny.run_main("--config=demo", *flags, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    record = json.loads((tmp_path / "runs" / "demo" / "config.json").read_text())
    assert Path(record["config"]["data_dir"]).is_relative_to(installed)
    assert json.loads(result.stdout)["claims"] == 18

    def files(root):
        paths = (path for path in root.glob("jaxverify/**/*") if path.is_file())
        return {path.relative_to(root) for path in paths if path.suffix != ".pyc"}

    assert files(ROOT) <= files(installed)
