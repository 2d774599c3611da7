"""What reading fewer abstracts costs: the shipped verifier's validation scores at several floors.

    python benchmarks/floor.py [--data-dir FOLDER] [--floors 0.1 0.18]

It reads once, at the lowest floor. The calibration and the thresholds stay as they are shipped.
"""

import argparse
from dataclasses import replace

from jaxverify.cascade.predictor import TrainedCascade
from jaxverify.cascade.validation import measure
from jaxverify.config_files import load_config
from jaxverify.data.dataset import load_dataset
from jaxverify.prune.findings import Search
from jaxverify.retrieval.retriever import Retriever
from jaxverify.saved_model import SavedModel
from jaxverify.verifier import SHIPPED_MODEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--data-dir", help="default: download SciFact")
    option("--floors", type=float, nargs="+", default=[0.1, 0.18, 0.3, 0.5])
    option("--precision", default="auto")
    arguments = parser.parse_args()
    shipped = TrainedCascade.load(SavedModel(SHIPPED_MODEL), precision=arguments.precision)
    dataset = load_dataset(arguments.data_dir, load_config("verifier").validation_share)
    claims, retriever = dataset.splits["validation"], Retriever(dataset.corpus, shipped.retrieval)
    searches = [Search(claim.text) for claim in claims]
    cascades = [
        replace(shipped, config=replace(shipped.config, floor=floor))
        for floor in sorted(arguments.floors)
    ]
    findings = cascades[0].find(searches, retriever)
    for cascade in cascades:
        scores = [
            {each.document.key: found.scores[each.document.key] for each in shortlist.to_read}
            for shortlist, found in zip(
                cascade.shortlist(searches, retriever), findings, strict=True
            )
        ]
        figures = measure(claims, scores, shipped.thresholds())
        print(f"floor {cascade.config.floor}")
        for name, figure in figures.items():
            print(f"  {name:36} {figure:.3f}")


if __name__ == "__main__":
    main()
