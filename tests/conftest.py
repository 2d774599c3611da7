import os
from pathlib import Path

import jax
import pytest

from jaxverify.training.run import run
from tests import tiny

# Tiny models take far longer to compile than to run. The commands that tests start inherit this.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
)
# Two devices, so that every test also exercises sharding.
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_default_matmul_precision", "highest")


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that no worker is left to finish it alone."""
    items.sort(key=lambda item: item.path.name != "test_cluster.py")


@pytest.fixture(scope="session", autouse=True)
def compile_once(tmp_path_factory):
    """Many tests compile the same programs, in this process and in the commands that it starts."""
    for_all_workers = tmp_path_factory.getbasetemp().parent / "compiled"
    folder = os.environ.get("JAX_COMPILATION_CACHE_DIR") or str(for_all_workers)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "jax_compilation_cache_dir": folder,
            "jax_persistent_cache_min_compile_time_secs": 0,
        }.items():
            jax.config.update(name, value)
            patch.setenv(name.upper(), str(value))
        patch.setenv("JAXVERIFY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXVERIFY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("JAXVERIFY_DATA")):
        pytest.skip(
            "set JAXVERIFY_DATA to a folder with the public data sets; see docs/training.md"
        )
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def bert_folder(tmp_path_factory):
    return tiny.save_like_pubmedbert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def nli_folder(tmp_path_factory):
    return tiny.save_classifier(tmp_path_factory.mktemp("nli"), "deberta-v2", tiny.NLI_LABELS)


@pytest.fixture(scope="session")
def prune_run(nli_folder, tmp_path_factory):
    """The workdir of a finished `tiny.task`."""
    workdir = tmp_path_factory.mktemp("prune")
    run(tiny.task(nli_folder), "train", workdir)
    return workdir


@pytest.fixture(scope="session")
def verifier_run(nli_folder, ranker_folder, tmp_path_factory):
    """The workdir of configs/verifier.py with tiny encoders. Every candidate is read."""
    folder = tmp_path_factory.mktemp("verifier")
    result = tiny.run_main(*tiny.verifier_flags(nli_folder, ranker_folder), cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "runs" / "verifier"


@pytest.fixture(scope="session")
def ranker_folder(tmp_path_factory):
    return tiny.save_classifier(tmp_path_factory.mktemp("ranker"), "bert", {0: "score"})
