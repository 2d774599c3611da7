"""What VerQCS's structure branch adds to the text-only model's time per pair, extraction apart.

python benchmarks/structure_cost.py --pairs healthver_dev.csv

Both models run over the shipped explainer's encoder, from structures to explanations.
"""

import argparse
import dataclasses
import statistics
import time
from pathlib import Path

from flax import nnx

from jaxverify.data.pairs import read_pairs
from jaxverify.explainer import Explainer
from jaxverify.verqcs.model import Verqcs
from jaxverify.verqcs.reading import PairReader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=Path, required=True)
    parser.add_argument("--count", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    explainer, pairs = Explainer.load(), read_pairs(arguments.pairs)[: arguments.count]
    texts = sorted({text for pair in pairs for text in (pair.claim, pair.evidence)})
    structures = dict(zip(texts, explainer.extract(texts), strict=True))

    shipped = explainer.model
    variants = {
        "text only": {"structure": False},
        "as shipped": {},
        "the paper's width": {"hidden_dim": 768},
    }
    models = {}
    for name, changes in variants.items():
        config = dataclasses.replace(shipped.model.config, **changes)  # type: ignore[arg-type]
        models[name] = Verqcs(shipped.model.encoder, config, shipped.model.labels, rngs=nnx.Rngs(0))
    seconds: dict[str, list[float]] = {name: [] for name in models}
    for _ in range(1 + arguments.rounds):  # The first compiles.
        for name, model in models.items():
            start = time.perf_counter()
            reader = PairReader(shipped.reader.tokenizer, model.config)
            dataclasses.replace(shipped, model=model, reader=reader).explain(pairs, structures)
            seconds[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(each[1:]) for name, each in seconds.items()}
    for name, each in medians.items():
        print(
            f"{name}: {1000 * each / len(pairs):.0f} ms a pair, {each / medians['text only']:.2f}x"
        )


if __name__ == "__main__":
    main()
