"""A folder whose files say by their names which split they belong to."""

import hashlib
import logging
import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxverify.errors import UserError
from jaxverify.files import file_digest

_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "val", "valid", "validation"), "validation"),
    "test": "test",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Splits[Item]:
    folder: Path
    items: Mapping[str, Sequence[Item]]
    """`train`, `validation` and `test`. The last two may be empty."""
    digests: Mapping[str, str]

    def require(self, split: str, limit: int | None) -> Sequence[Item]:
        """`dev` is another name for `validation`."""
        if not (items := self.items[_SPLIT_OF_WORD[split]]):
            raise UserError(
                f"{self.folder} has no {split} data: add a file with {split!r} in its name, "
                "or pass another --config.eval_split"
            )
        return items[:limit]


def load_splits[Item](
    folder: Path,
    suffixes: Sequence[str],
    read: Callable[[Path], Sequence[Item]],
    validation_share: float,
    group_of: Callable[[Item], Hashable],
) -> Splits[Item]:
    """Reads the files at any depth. With no validation file, holds out groups of training items.

    Files that differ only in their suffix hold the same data, so the first of `suffixes` is read.
    """
    items: dict[str, list[Item]] = {"train": [], "validation": [], "test": []}
    digests, unused = {}, []
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in suffixes]
    stems: set[Path] = set()
    for path in sorted(paths, key=lambda p: (p.with_suffix(""), suffixes.index(p.suffix.lower()))):
        name = path.relative_to(folder).as_posix()
        splits = _splits_named(name)
        if len(splits) > 1:
            raise UserError(f"{path}: its name fits both {' and '.join(sorted(splits))}; rename it")
        if not splits or path.with_suffix("") in stems or path.name.startswith((".", "~$")):
            unused.append(name)
            continue
        stems.add(path.with_suffix(""))
        items[next(iter(splits))] += read(path)
        digests[name] = file_digest(path)
    if not items["train"]:
        raise UserError(
            f"{folder} has no training data: expected a {' or '.join(suffixes)} file with 'train' "
            "in its name"
        )
    # So that a resumed run notices a file that was added or taken away.
    learned_from = "\n".join(name for name in digests if "test" not in _splits_named(name))
    digests["the list of files"] = hashlib.sha256(learned_from.encode()).hexdigest()
    if unused:
        _log.info("Not read, as they name no split or repeat one: %s", ", ".join(unused))
    if not items["validation"]:
        groups = list(dict.fromkeys(map(group_of, items["train"])))
        order = np.random.RandomState(0).permutation(len(groups))
        held_out = {groups[each] for each in order[: int(validation_share * len(groups))]}
        items["validation"] = [each for each in items["train"] if group_of(each) in held_out]
        items["train"] = [each for each in items["train"] if group_of(each) not in held_out]
    return Splits(folder, items, digests)


def _splits_named(name: str) -> Collection[str]:
    words = re.findall("[a-z]+", name.lower())
    return {_SPLIT_OF_WORD[word] for word in words if word in _SPLIT_OF_WORD}
