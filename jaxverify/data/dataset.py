"""A folder in SciFact's format, checked whole and split for training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from jaxverify.data.download import fetch_scifact
from jaxverify.data.records import Claim, Corpus
from jaxverify.data.scifact import read_claims, read_corpus
from jaxverify.errors import UserError
from jaxverify.files import file_digest

SAMPLE_FOLDER = Path(__file__).parent / "sample"


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus
    splits: Mapping[str, Sequence[Claim]]
    """`train`, `validation` (perhaps empty), `dev` and, if the folder has it, `test`."""
    digests: Mapping[str, str]


def load_dataset(data_dir: str | None, validation_share: float) -> Dataset:
    """Loads `data_dir`, or SciFact itself when there is none."""
    folder = Path(data_dir).expanduser() if data_dir else fetch_scifact()
    corpus_path = folder / "corpus.jsonl"
    paths = {split: folder / f"claims_{split}.jsonl" for split in ("train", "dev", "test")}
    if not paths["test"].exists():
        del paths["test"]
    for path in (corpus_path, *paths.values()):
        if not path.is_file():
            raise UserError(
                f"{path} does not exist. --config.data_dir must name a folder with "
                "corpus.jsonl, claims_train.jsonl and claims_dev.jsonl."
            )

    corpus = read_corpus(corpus_path)
    splits = {
        split: read_claims(path, corpus, labelled=split != "test") for split, path in paths.items()
    }
    splits["train"], splits["validation"] = split_by_document(splits["train"], validation_share)
    digests = {path.name: file_digest(path) for path in (corpus_path, *paths.values())}
    return Dataset(corpus, splits, digests)


def split_by_document(claims: Sequence[Claim], share: float) -> tuple[list[Claim], list[Claim]]:
    """Holds out up to `share` of the claims, such that no cited abstract is on both sides.

    SciFact claims come in negated twins that cite one abstract, so a split by claim would leak.
    The split does not depend on the run's seed: all runs share one validation set.
    """
    linked = DisjointSet(range(len(claims)))
    first_to_cite: dict[str, int] = {}
    for index, claim in enumerate(claims):
        for key in (*claim.cited, *claim.evidence):
            linked.merge(index, first_to_cite.setdefault(key, index))
    groups = sorted(linked.subsets(), key=min)

    held_out: set[int] = set()
    # RandomState's stream is frozen, so the split outlives NumPy upgrades.
    for position in np.random.RandomState(0).permutation(len(groups)):
        if len(held_out) + len(groups[position]) <= share * len(claims):
            held_out |= groups[position]
    return (
        [claim for index, claim in enumerate(claims) if index not in held_out],
        [claim for index, claim in enumerate(claims) if index in held_out],
    )
