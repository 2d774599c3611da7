"""A trained VerQCS model, from structures to explanations, and its exported form."""

import dataclasses
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from jaxverify.data.pairs import Pair
from jaxverify.data.structures import Structure
from jaxverify.devices import Precision, compute_dtype
from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.source import EncoderSource
from jaxverify.explanations import Explanation
from jaxverify.files import atomic_folder
from jaxverify.parameters import trained_parameters
from jaxverify.saved_model import Manifest, SavedEncoder, SavedModel, save_model
from jaxverify.verqcs.batches import run
from jaxverify.verqcs.calibration import Calibration
from jaxverify.verqcs.config import ModelConfig
from jaxverify.verqcs.decoding import root_trees
from jaxverify.verqcs.model import Verqcs
from jaxverify.verqcs.reading import PairReader
from jaxverify.verqcs.structures import EXTRACTOR_FOLDER


@dataclass(frozen=True)
class _SavedSettings:
    model: ModelConfig
    calibration: Calibration


@dataclass(frozen=True)
class TrainedVerqcs:
    model: Verqcs
    reader: PairReader
    calibration: Calibration

    def explain(
        self,
        pairs: Sequence[Pair],
        structures: Mapping[str, Structure],
        micro_batch_tokens: int | None = None,
        cache: FrozenStateCache | None = None,
    ) -> list[Explanation]:
        """`structures` has that of each claim and each piece of evidence."""
        readings = [self.reader.read(structures[p.claim], structures[p.evidence]) for p in pairs]
        outputs = run(self.model, readings, micro_batch_tokens, cache)
        return [
            Explanation(
                pair.id,
                pair.claim,
                pair.evidence,
                dict(
                    zip(
                        self.model.labels,
                        self.calibration(np.asarray(output.logits)).tolist(),
                        strict=True,
                    )
                ),
                *root_trees(reading, output),
            )
            for pair, reading, output in zip(pairs, readings, outputs, strict=True)
        ]

    def save(self, folder: Path, source: EncoderSource, extractor: SavedModel | None) -> None:
        """The folder takes a copy of the extractor, so that it can read raw text anywhere."""
        manifest = Manifest(
            system="verqcs",
            encoder=SavedEncoder.of(source, self.model.encoder),
            labels=self.model.labels,
            thresholds={},
            config=dataclasses.asdict(_SavedSettings(self.model.config, self.calibration)),
        )
        with atomic_folder(folder) as draft:
            save_model(draft, manifest, trained_parameters(self.model), self.reader.tokenizer)
            if extractor:
                shutil.copytree(
                    extractor.folder, draft / EXTRACTOR_FOLDER, copy_function=shutil.copyfile
                )

    @classmethod
    def load(
        cls, saved: SavedModel, *, precision: Precision = "auto", encoder: str | None = None
    ) -> TrainedVerqcs:
        """`encoder` is where to find the pretrained encoder, if not where it was in training."""
        saved.require_system("verqcs")
        settings = saved.parse(saved.manifest.config, _SavedSettings)
        base, tokenizer = saved.base_encoder(
            with_classifier=settings.model.nli_prior,
            dtype=compute_dtype(precision),
            location=encoder,
        )
        model = saved.restore(Verqcs, base, settings.model, saved.manifest.labels)
        return cls(model, PairReader(tokenizer, settings.model), settings.calibration)
