"""How `jaxverify index` grows from N abstracts to ten times as many, and what searching costs.

python benchmarks/index.py --data scifact --scratch FOLDER

The abstracts are SciFact's sentences, shuffled. FOLDER needs about 2 GB.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from timing import JAXVERIFY, run

from jaxverify.data.scifact import read_claims, read_corpus
from jaxverify.retrieval.library import Library
from jaxverify.retrieval.retriever import RetrievalConfig

_BM25 = RetrievalConfig("bm25")


def write_corpus(data: Path, count: int, path: Path) -> None:
    documents, draw = list(read_corpus(data / "corpus.jsonl").values()), random.Random(count)
    sentences = [sentence for each in documents for sentence in each.sentences]
    with path.open("w") as file:
        for number in range(count):
            like = draw.choice(documents)
            abstract = draw.choices(sentences, k=len(like.sentences))
            print(
                json.dumps({"doc_id": number, "title": like.title, "abstract": abstract}), file=file
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--scratch", type=Path)
    parser.add_argument("--abstracts", type=int, default=50_000)
    arguments = parser.parse_args()
    data = arguments.data
    claims = [each.text for each in read_claims(data / "claims_train.jsonl")]
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as name:
        scratch = Path(name)
        run(JAXVERIFY, "index", data, "--output", scratch / "scifact")
        stored, files = Library(scratch / "scifact", _BM25), Library(data, _BM25)
        shared = [len({*stored.top(each, 20)} & {*files.top(each, 20)}) / 20 for each in claims]
        print(f"SciFact: an index shares {statistics.mean(shared):.1%} of the files' top 20")

        first_seconds = None
        for count in (arguments.abstracts, 10 * arguments.abstracts):
            write_corpus(data, count, scratch / "corpus.jsonl")
            seconds, memory = run(
                JAXVERIFY, "index", scratch / "corpus.jsonl", "--output", scratch / str(count)
            )
            first_seconds = first_seconds or seconds
            size = sum(each.stat().st_size for each in (scratch / str(count)).rglob("*")) / 1e9
            start = time.perf_counter()
            library = Library(scratch / str(count), _BM25)
            opening, searches = time.perf_counter() - start, []
            for claim in claims:
                start = time.perf_counter()
                library.top_or_all(claim, 20)
                searches.append(1000 * (time.perf_counter() - start))
            print(
                f"{count} abstracts: {seconds:.0f} s ({seconds / first_seconds:.1f}x), "
                f"{memory:.1f} GB of memory, {size:.2f} GB on disk; opens in {opening:.3f} s; "
                f"a search takes {statistics.mean(searches):.0f} ms, "
                f"and {max(searches):.0f} at worst"
            )


if __name__ == "__main__":
    main()
