"""The parts of speed.py that time loaded models: the Python API, and the encoder alone."""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
from pytorch_pipeline import Classifier, Search
from timing import matrix_rate, report, seconds

from jaxverify import Verifier
from jaxverify.encoders import Encoder, TuningConfig, layerwise, load_encoder
from jaxverify.encoders.source import find_encoder
from jaxverify.encoders.tokenizer import Window


def verifier(claims: Sequence[str], corpus: Path, encoder: str, precisions: Sequence[str]) -> None:
    ours, search, batch, few = (
        Verifier.load(corpus=corpus),
        Search(corpus),
        claims[:40],
        claims[:3],
    )
    classifiers = {f"PyTorch {each}": Classifier(encoder, each) for each in precisions}
    theirs = {name: seconds(each, search(few)) / len(few) for name, each in classifiers.items()}

    def one_at_a_time() -> None:
        for claim in few:
            ours.verify(claim)

    first = seconds(one_at_a_time) / len(few)
    report(
        "Verifier, a claim a call",
        seconds(one_at_a_time) / len(few),
        theirs,
        f"first {first:.2f} s",
    )
    with counting_work() as work:
        first = seconds(ours.verify, batch) / len(batch)
    again = seconds(ours.verify, batch) / len(batch)
    report(f"Verifier, a claim of {len(batch)}", again, theirs, f"first {first:.2f} s")

    reference = next(iter(classifiers.values()))
    tokens = sum(len(reference.tokenizer(*pair).input_ids) for pair in search(batch))
    config = reference.model.config
    own = work["real"] / config.hidden_size**2 / config.num_hidden_layers
    print(
        f"A claim costs {own / len(batch):.0f} tokens to PyTorch's {tokens / len(batch):.0f} "
        f"({tokens / own:.1f}x), counting the reranker's by their arithmetic. "
        f"Padding is {1 - work['tokens'] / work['padded tokens']:.1%} of the tokens computed."
    )


def forward(claims: Sequence[str], corpus: Path, name: str, precisions: Sequence[str]) -> None:
    abstracts = Search(corpus)(claims[:3])
    inputs = {
        "abstracts": abstracts,
        "sentences": [(each, claim) for text, claim in abstracts[:20] for each in text.split(". ")],
    }
    frozen = TuningConfig(frozen_layers=find_encoder(name).config.num_hidden_layers)
    for precision in precisions:
        theirs, ours = Classifier(name, precision), load_encoder(name, frozen, dtype=precision)
        weights, rate = (
            sum(each.size for each in jax.tree.leaves(ours.layers)),
            matrix_rate(precision),
        )
        for kind, pairs in inputs.items():
            ids = [np.array(theirs.tokenizer(*pair).input_ids, np.int32) for pair in pairs]
            windows = [Window(each, np.zeros_like(each)) for each in ids]
            rounds = [
                (seconds(layerwise.lower_states, ours, windows, None), seconds(theirs, pairs))
                for _ in range(3)
            ]
            (own, other), tokens = np.min(rounds, 0), sum(map(len, ids))
            note = f"{2 * weights * tokens / own / rate:.0%} of {rate / 1e9:.0f} GFLOP/s"
            report(
                f"forward, {precision}, {tokens} tokens of {kind}", own, {"PyTorch": other}, note
            )


@contextlib.contextmanager
def counting_work() -> Iterator[collections.Counter[str]]:
    """Tokens times layers, with and without padding. `real` is also times the width squared."""
    work: collections.Counter[str] = collections.Counter()
    through = layerwise._through

    def count(encoder: Encoder, layers: Sequence[Any], states: Any, tokens: int | None) -> Any:
        lengths = list(map(len, states))
        plan = layerwise.plan_batches(encoder, lengths, tokens)
        work["tokens"] += len(layers) * sum(lengths)
        work["padded tokens"] += len(layers) * sum(rows * shape.length for _, rows, shape in plan)
        work["real"] += len(layers) * sum(lengths) * encoder.config.hidden_size**2
        return through(encoder, layers, states, tokens)

    with mock.patch.object(layerwise, "_through", count):
        yield work
