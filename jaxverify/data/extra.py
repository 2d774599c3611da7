"""A second data set, of which each epoch draws a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jaxverify.data.dataset import load_dataset
from jaxverify.data.records import Claim, Corpus, Document, judged_pairs


@dataclass(frozen=True)
class ExtraData:
    """Only a claim's own documents are labelled here, so nothing is retrieved for it."""

    corpus: Corpus = field(default_factory=dict)
    train: Sequence[Claim] = ()
    dev: Sequence[Claim] = ()
    digests: Mapping[str, str] = field(default_factory=dict)

    def training_pairs(self) -> list[tuple[Claim, Document]]:
        return judged_pairs(self.train, self.corpus)

    def dev_pairs(self, most: int) -> list[tuple[Claim, Document]]:
        """Spread evenly over the file."""
        pairs = judged_pairs(self.dev, self.corpus)
        count = min(most, len(pairs))
        return [pairs[number * len(pairs) // count] for number in range(count)]


def load_extra_data(folder: str | None) -> ExtraData:
    """Leaves out a training claim that is also in the dev or test file."""
    if not folder:
        return ExtraData()
    data = load_dataset(folder, validation_share=0)
    held_out = {
        claim.text.casefold() for split in ("dev", "test") for claim in data.splits.get(split, ())
    }
    return ExtraData(
        data.corpus,
        [claim for claim in data.splits["train"] if claim.text.casefold() not in held_out],
        data.splits["dev"],
        {f"extra/{name}": digest for name, digest in data.digests.items()},
    )
