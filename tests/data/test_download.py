import functools
import http.server
import shutil
import tarfile
import threading

import pytest

from jaxverify.data.dataset import SAMPLE_FOLDER, load_dataset
from jaxverify.data.download import SCIFACT_DIGESTS, fetch_scifact
from jaxverify.errors import UserError
from jaxverify.files import file_digest

SAMPLE_DIGESTS = {name: file_digest(SAMPLE_FOLDER / name) for name in SCIFACT_DIGESTS}


@pytest.fixture
def archive(tmp_path, monkeypatch, empty_cache):
    """The path of the archive that a loopback server offers, at first the sample."""
    with tarfile.open(tmp_path / "data.tar.gz", "w:gz") as tar:
        tar.add(SAMPLE_FOLDER, "data")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(
            "JAXVERIFY_SCIFACT_URL", f"http://127.0.0.1:{server.server_port}/data.tar.gz"
        )
        yield tmp_path / "data.tar.gz"
        server.shutdown()


def test_downloads_once(archive):
    folder = fetch_scifact(SAMPLE_DIGESTS)
    archive.unlink()
    assert fetch_scifact(SAMPLE_DIGESTS) == folder
    assert {path.name: file_digest(path) for path in folder.iterdir()} == SAMPLE_DIGESTS


def test_a_damaged_cache_is_downloaded_again(archive):
    corpus = fetch_scifact(SAMPLE_DIGESTS) / "corpus.jsonl"
    corpus.write_text("damaged")
    fetch_scifact(SAMPLE_DIGESTS)
    assert file_digest(corpus) == SAMPLE_DIGESTS["corpus.jsonl"]


def test_other_files_are_refused_and_not_kept(archive, empty_cache):
    with pytest.raises(UserError, match=r"(?s)corpus\.jsonl does not have.*--config\.data_dir"):
        load_dataset(None, 0)
    assert not list(empty_cache.rglob("*.jsonl"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text("<html>Sign in to continue</html>"),
        lambda path: path.write_bytes(path.read_bytes()[:2000]),
    ],
)
def test_a_failed_download_names_the_flag(damage, archive):
    damage(archive)
    with pytest.raises(UserError, match=r"--config\.data_dir=FOLDER"):
        fetch_scifact(SAMPLE_DIGESTS)


def test_the_real_archive_has_the_pinned_digests(archive, public_data):
    shutil.copyfile(public_data / "scifact" / "data.tar.gz", archive)
    assert len(load_dataset(None, 0).splits["train"]) == 809
