"""What one would write with PyTorch, transformers and scikit-learn, for each of our commands.

It imports nothing from jaxverify, and only what each command needs, so that it starts as fast as
it can. Inputs are batched by length, and padded to each batch's longest.
"""

import argparse
import csv
import json
import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

lazy import sentencex
lazy import torch
lazy import transformers
lazy from sklearn.feature_extraction.text import TfidfVectorizer

TOP_K = 12
_BATCH_TOKENS = 1024


class Classifier:
    """An NLI encoder as it comes."""

    def __init__(self, encoder: str, precision: str) -> None:
        name, _, revision = encoder.partition("@")
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision or None)
        self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, revision=revision or None, dtype=getattr(torch, precision)
        )

    def __call__(self, pairs: Sequence[tuple[str, str]]) -> list[list[float]]:
        """Each premise and hypothesis's probabilities, in the order of the encoder's labels."""
        inputs = [self.tokenizer(*pair) for pair in pairs]
        waiting = sorted(range(len(pairs)), key=lambda each: -len(inputs[each].input_ids))
        found: dict[int, list[float]] = {}
        while waiting:
            rows = max(_BATCH_TOKENS // len(inputs[waiting[0]].input_ids), 1)
            batch, waiting = waiting[:rows], waiting[rows:]
            padded = self.tokenizer.pad([inputs[each] for each in batch], return_tensors="pt")
            with torch.inference_mode():
                probabilities = self.model(**padded).logits.float().softmax(-1)
            found.update(zip(batch, probabilities.tolist(), strict=True))
        return [found[each] for each in range(len(pairs))]


class Search:
    """TF-IDF over titles and abstracts."""

    def __init__(self, corpus: Path) -> None:
        self.texts = [" ".join((each["title"], *each["abstract"])) for each in _rows(corpus)]
        self.vectorizer = TfidfVectorizer(stop_words="english")
        self.vectors = self.vectorizer.fit_transform(self.texts)

    def __call__(self, claims: Sequence[str]) -> list[tuple[str, str]]:
        """Each claim with each of its best abstracts."""
        scores = (self.vectorizer.transform(claims) @ self.vectors.T).toarray()
        return [
            (self.texts[each], claim)
            for claim, row in zip(claims, scores, strict=True)
            for each in (-row).argsort()[:TOP_K]
        ]


def verify(arguments: argparse.Namespace) -> list[Any]:
    pairs = Search(arguments.corpus)([each["claim"] for each in _rows(arguments.input)])
    return Classifier(arguments.encoder, arguments.precision)(pairs)


def explain(arguments: argparse.Namespace) -> list[Any]:
    """Labels only: it finds no structure."""
    pairs = [(each["evidence"], each["claim"]) for each in _rows(arguments.input)]
    return Classifier(arguments.encoder, arguments.precision)(pairs)


def index(arguments: argparse.Namespace) -> list[Any]:
    arguments.output.write_bytes(pickle.dumps(Search(arguments.input)))
    return []


def convert(arguments: argparse.Namespace) -> list[Any]:
    """One known CSV layout, where jaxverify also works out the format and merges duplicates."""
    with arguments.input.open(newline="") as file:
        return [
            {"doc_id": n, "title": e["Title"], "abstract": sentencex.segment("en", e["Abstract"])}
            for n, e in enumerate(csv.DictReader(file))
        ]


def _rows(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, path.read_text().splitlines()))


def main() -> None:
    commands = {each.__name__: each for each in (verify, explain, index, convert)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=commands)
    parser.add_argument("input", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--precision", default="float32")
    arguments = parser.parse_args()
    sys.stdout.writelines(json.dumps(row) + "\n" for row in commands[arguments.command](arguments))


if __name__ == "__main__":
    main()
