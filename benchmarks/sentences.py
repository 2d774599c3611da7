"""Sentence splitters side by side: agreement with SciFact's own split, and speed.

pip install blingfire nupunkt pysbd
python benchmarks/sentences.py --corpus scifact/corpus.jsonl
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import blingfire
import nupunkt
import pysbd

from jaxverify.data.scifact import read_corpus
from jaxverify.data.sentences import split_sentences

SPLITTERS: dict[str, Callable[..., Iterable[Any]]] = {
    "jaxverify": split_sentences,
    "blingfire": lambda text: blingfire.text_to_sentences(text).split("\n"),
    "nupunkt": nupunkt.sent_tokenize,
    "pysbd": pysbd.Segmenter().segment,
}


def boundaries(sentences: Iterable[str]) -> set[int]:
    """Where sentences meet, counted in characters other than white space."""
    lengths = [length for each in sentences if (length := len("".join(each.split())))]
    return set(itertools.accumulate(lengths[:-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--abstracts", type=int, default=1000)
    arguments = parser.parse_args()
    documents = list(read_corpus(arguments.corpus).values())[: arguments.abstracts]
    texts = [" ".join(" ".join(each.sentences).split()) for each in documents]
    gold = [boundaries(each.sentences) for each in documents]
    first_seconds = None
    for name, split in SPLITTERS.items():
        start = time.process_time()
        results = [list(split(text)) for text in texts]
        seconds = time.process_time() - start
        first_seconds = first_seconds or seconds
        found = list(map(boundaries, results))
        shared = sum(len(ours & theirs) for ours, theirs in zip(found, gold, strict=True))
        f1 = 2 * shared / sum(map(len, found + gold))
        print(f"{name:10} boundary F1 {f1:.3f}, {seconds / first_seconds:.1f}x jaxverify's time")


if __name__ == "__main__":
    main()
