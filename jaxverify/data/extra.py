"""A second data set, of which each epoch draws a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from jaxverify.data.dataset import load_dataset
from jaxverify.data.records import Claim, Corpus, Document


@dataclass(frozen=True)
class ExtraData:
    """Only a claim's own documents are labelled here, so nothing is retrieved for it."""

    corpus: Corpus = field(default_factory=dict)
    train: Sequence[Claim] = ()
    digests: Mapping[str, str] = field(default_factory=dict)

    def training_pairs(self) -> list[tuple[Claim, Document]]:
        return [(claim, self.corpus[key]) for claim in self.train for key in claim.documents]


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
        {f"extra/{name}": digest for name, digest in data.digests.items()},
    )
