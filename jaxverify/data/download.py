"""Fetches SciFact once and keeps it in the cache folder."""

import hashlib
import io
import logging
import os
import tarfile
from collections.abc import Mapping
from pathlib import Path

import requests

from jaxverify.errors import UserError
from jaxverify.files import atomic_file, cache_folder, file_digest

SCIFACT_URL = "https://scifact.s3-us-west-2.amazonaws.com/release/latest/data.tar.gz"

# Digests of the unpacked files: mirrors hold the same files in archives whose bytes differ.
SCIFACT_DIGESTS = {
    "corpus.jsonl": "b8d6c89624cb2ed74dee8938effc4f5d8bd2086887880af8110d64be4ceade62",
    "claims_train.jsonl": "f4c8fa82d8bd0653a9cc8d61a6ea48c25eacea64e90af5dbf390ebb1b74372f0",
    "claims_dev.jsonl": "86f0435d08fdb65d1aa41d1472684f57e6e71930626497bdf4d7a9ec1a632217",
    "claims_test.jsonl": "558930d75215c73f84a28fe538307d6d397c9de1ec7239514cf45f80d75d2ca3",
}
_MAX_FILE_BYTES = 64 * 2**20

_log = logging.getLogger(__name__)


def fetch_scifact(digests: Mapping[str, str] = SCIFACT_DIGESTS) -> Path:
    """Returns a folder with SciFact's files, downloading them unless the cache has them intact."""
    folder = cache_folder() / "scifact"
    if all(
        (folder / name).is_file() and file_digest(folder / name) == digest
        for name, digest in digests.items()
    ):
        return folder

    url = os.environ.get("JAXVERIFY_SCIFACT_URL") or SCIFACT_URL
    _log.info("Downloading SciFact from %s", url)
    try:
        response = requests.get(url, timeout=30)
        response.raise_for_status()
        contents = _unpack(response.content, digests)
    except (OSError, EOFError, KeyError, ValueError, tarfile.TarError) as error:
        raise UserError(
            f"could not get SciFact from {url}: {error}\n"
            f"Pass --config.data_dir=FOLDER, a local copy with {', '.join(digests)}."
        ) from None
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with atomic_file(folder / name) as file:
            file.write(content)
    return folder


def _unpack(archive: bytes, digests: Mapping[str, str]) -> dict[str, bytes]:
    """Reads only the expected members, so the archive never chooses a path on disk."""
    contents = {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for name, digest in digests.items():
            member = tar.extractfile(f"data/{name}")
            contents[name] = member.read(_MAX_FILE_BYTES) if member else b""
            if hashlib.sha256(contents[name]).hexdigest() != digest:
                raise ValueError(f"{name} does not have the expected SHA-256 digest")
    return contents
