"""Times jaxverify beside PyTorch and transformers, on the same encoders and cores.

    python benchmarks/speed.py --scifact FOLDER --pairs healthver_test.csv [WORK ...]

A ratio is the other side's time over ours. PyTorch runs in float32 and, where jaxverify picks it,
in bfloat16 too. A command's `first` time is with no compiled programs kept from an earlier run.
"""

import argparse
import csv
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import in_process
import recipe
from timing import JAXVERIFY, Usage, report, run

from jaxverify.data.pairs import read_pairs
from jaxverify.data.queries import read_queries
from jaxverify.data.scifact import read_corpus
from jaxverify.devices import compute_dtype
from jaxverify.files import write_jsonl
from jaxverify.saved_model import SHIPPED_EXPLAINER, SavedModel
from jaxverify.verifier import SHIPPED_MODEL

_HERE = Path(__file__).parent
_PIPELINE = sys.executable, _HERE / "pytorch_pipeline.py"


class Benchmark:
    """Each public method is one kind of work. The claims are SciFact's unlabelled test claims."""

    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self._arguments, self._scratch = arguments, scratch
        self._corpus = arguments.scifact / "corpus.jsonl"
        self._claims = [
            each.claim for each in read_queries(arguments.scifact / "claims_test.jsonl")
        ]
        self._precisions = list(dict.fromkeys(("float32", compute_dtype("auto").name)))
        self._encoder = SavedModel(SHIPPED_MODEL).manifest.encoder.name
        self._base_encoder = SavedModel(SHIPPED_EXPLAINER).manifest.encoder.name

    def verify(self) -> None:
        # The kept programs come from other claims, and from the shorter lists.
        earlier = self._claims_file(self._claims[1::10])
        self._ours("verify", "--claims", earlier, "--corpus", self._corpus, kept="verify")
        timed: list[tuple[int, dict[str, float]]] = []
        for count in self._arguments.claims:
            claims = self._claims_file(self._claims[:: len(self._claims) // count][:count])
            command = "verify", "--claims", claims, "--corpus", self._corpus
            usage = self._ours(*command, kept="verify")
            note = f"{usage.gigabytes:.2f} GB"
            if count <= self._arguments.pytorch_claims or len(timed) < 2:
                note += f"; first {self._ours(*command)}"
                others = self._theirs("verify", claims, self._encoder, "--corpus", self._corpus)
                timed.append((count, others))
            else:
                (few, short), (many, long) = timed[0], timed[-1]
                others = {
                    f"{name}, extrapolated,": each
                    + (each - short[name]) * (count - many) / (many - few)
                    for name, each in long.items()
                }
            report(f"verify, {count} claims", usage.seconds, others, note)

    def api(self) -> None:
        in_process.verifier(self._claims, self._corpus, self._encoder, self._precisions)

    def forward(self) -> None:
        in_process.forward(self._claims, self._corpus, self._base_encoder, self._precisions)

    def explain(self) -> None:
        if not self._arguments.pairs:
            sys.exit("explain needs --pairs")
        pairs, path = read_pairs(self._arguments.pairs), self._scratch / "pairs.jsonl"
        for count in (1, 500):
            write_jsonl(path, ({"claim": e.claim, "evidence": e.evidence} for e in pairs[:count]))
            first, usage = (self._ours("explain", "--pairs", path, kept="explain") for _ in "12")
            others = self._theirs("explain", path, self._base_encoder)
            note = f"{usage.gigabytes:.2f} GB; first {first}"
            report(f"explain, {count} pairs", usage.seconds, others, note)

    def index(self) -> None:
        for count, documents in self._libraries():
            path, output = self._scratch / "corpus.jsonl", self._scratch / f"index-{count}"
            rows = enumerate(documents)
            write_jsonl(path, ({"doc_id": n, "title": t, "abstract": s} for n, (t, s) in rows))
            usage = self._ours("index", path, "--output", output)
            other = run(*_PIPELINE, "index", path, "--output", self._scratch / "pickle")
            report(f"index, {count} abstracts", usage.seconds, {"scikit-learn": other.seconds})

    def convert(self) -> None:
        for count, documents in self._libraries():
            with (path := self._scratch / "export.csv").open("w", newline="") as file:
                rows = [(title, " ".join(sentences)) for title, sentences in documents]
                csv.writer(file).writerows([("Title", "Abstract"), *rows])
            usage, other = self._ours("convert", path), run(*_PIPELINE, "convert", path)
            report(f"convert, {count} abstracts", usage.seconds, {"a bare script": other.seconds})

    def step(self) -> None:
        data = f"--data-dir={self._arguments.scifact}"
        subprocess.run([sys.executable, _HERE / "train_step.py", data], check=True)

    def recipe(self) -> None:
        recipe.compare(self._arguments.scifact, self._scratch, self._precisions)

    def help(self) -> None:
        report("--help", min(self._ours("--help").seconds for _ in range(5)), {})

    def _libraries(self) -> Iterator[tuple[int, list[tuple[str, tuple[str, ...]]]]]:
        """SciFact's abstracts, each time round with titles of their own."""
        documents = read_corpus(self._corpus).values()
        for count in (500, 50_000):
            numbered = zip(range(count), itertools.cycle(documents), strict=False)
            yield count, [(f"{each.title} {n}", each.sentences) for n, each in numbered]

    def _claims_file(self, claims: list[str]) -> Path:
        write_jsonl(path := self._scratch / "claims.jsonl", ({"claim": each} for each in claims))
        return path

    def _ours(self, *arguments: object, kept: str | None = None) -> Usage:
        """Runs that name the same `kept` share their compiled programs."""
        cache = self._scratch / kept if kept else tempfile.mkdtemp(dir=self._scratch)
        return run(JAXVERIFY, *arguments, environment={"JAXVERIFY_CACHE": str(cache)})

    def _theirs(self, command: str, path: Path, encoder: str, *more: object) -> dict[str, float]:
        arguments = *_PIPELINE, command, path, "--encoder", encoder, *more, "--precision"
        offline = {"HF_HUB_OFFLINE": "1"}
        return {
            f"PyTorch {each}": run(*arguments, each, environment=offline).seconds
            for each in self._precisions
        }


def main() -> None:
    works = [name for name in vars(Benchmark) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("works", nargs="*", metavar="WORK", help=f"default: all of {', '.join(works)}")
    option("--scifact", type=Path, required=True)
    option("--pairs", type=Path, help="for explain")
    option("--claims", type=int, nargs="+", default=[1, 30, 300], help="for verify")
    option("--pytorch-claims", type=int, default=30, help="its time for more is extrapolated")
    arguments = parser.parse_args()
    if unknown := set(arguments.works) - set(works):
        parser.error(f"no such work: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        for work in arguments.works or works:
            getattr(benchmark, work)()


if __name__ == "__main__":
    main()
