"""VerQCS as a task for the training loop."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from flax import nnx
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from jaxverify.data.pairs import Pair, read_pairs
from jaxverify.data.splits import load_splits
from jaxverify.data.structures import Structure
from jaxverify.encoders.cache import FrozenStateCache, frozen_state_cache
from jaxverify.encoders.pretrained import starting_encoder
from jaxverify.encoders.source import EncoderSource, find_encoder, local_copy
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.epochs import Epochs
from jaxverify.errors import UserError, errors_from
from jaxverify.experiment import parse_settings
from jaxverify.metrics.calibration import expected_calibration_error
from jaxverify.metrics.labels import label_metrics, label_tally
from jaxverify.placement import Examples, Shape
from jaxverify.saved_model import SavedModel
from jaxverify.task import Results, Scalars, Writer
from jaxverify.verqcs.batches import pair_inputs, run
from jaxverify.verqcs.calibration import Calibration
from jaxverify.verqcs.config import VerqcsExperiment
from jaxverify.verqcs.inputs import PairInputs
from jaxverify.verqcs.model import Verqcs, verqcs_loss
from jaxverify.verqcs.predictor import TrainedVerqcs
from jaxverify.verqcs.reading import PairReader, Reading
from jaxverify.verqcs.structures import StructureSource

_Labelled = tuple[Reading, int]


class VerqcsTask:
    """Implements `jaxverify.task.Task`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.config = config = parse_settings(values, VerqcsExperiment)
        if not config.data_dir:
            raise UserError(
                "pass --config.data_dir=FOLDER, with tables of labelled pairs, such as those at "
                "https://github.com/sarrouti/HealthVer or https://github.com/msadat3/SciNLI"
            )
        self._data = load_splits(
            Path(config.data_dir).expanduser(),
            (".csv", ".tsv", ".jsonl", ".xlsx"),
            lambda path: read_pairs(path, config.labels),
            config.validation_share,
            lambda pair: pair.claim,
        )
        self._data.require(config.eval_split, None)  # Must not wait for training to end.
        self._structures = StructureSource(config) if config.model.needs_structures else None

    @property
    def digests(self) -> Mapping[str, str]:
        structures = self._structures.digests if self._structures else {}
        return {**self._data.digests, **structures, "encoder": self._source.digest}

    @property
    def steps_per_epoch(self) -> int:
        return self._epochs.steps_per_epoch

    def prepare(self) -> None:
        """Fetches the encoders, and checks that every pair can be read."""
        if self._structures:
            find_encoder(self._structures.extractor.manifest.encoder.name)
        reader = self._reader
        for pairs in self._data.items.values():
            for pair in pairs:
                with errors_from(pair.origin):
                    reader.check(pair)

    def create_model(self) -> Verqcs:
        config, rngs = self.config, nnx.Rngs(self.config.seed)
        encoder = starting_encoder(
            self._source, config.tuning, config.precision, rngs, nli_head=config.model.nli_prior
        )
        return Verqcs(encoder, config.model, config.labels, rngs=rngs)

    def parameter_group(self, model: Verqcs, name: str) -> str | None:
        return model.parameter_group(name)

    def batches(self, model: Verqcs, steps: range) -> Iterator[Examples]:
        if cache := self._cache(model):
            readings = (reading for items in self._epochs.batches(steps) for reading, _ in items)
            windows = (window for each in readings for window in each.windows)
            cache.fill(model.encoder, windows, self.config.micro_batch_tokens)

        def example(item: _Labelled, shape: Shape) -> tuple[PairInputs, np.int32]:
            return pair_inputs(item[0], shape, cache), np.int32(item[1])

        def examples(items: Sequence[_Labelled]) -> Examples:
            shape = Shape(*map(max, zip(*(reading.shape for reading, _ in items), strict=True)))
            return Examples(items, shape, example)

        return map(examples, self._epochs.batches(steps))

    def loss(
        self, model: Verqcs, example: tuple[PairInputs, Int[ArrayLike, ""]], key: PRNGKeyArray
    ) -> dict[str, Float[Array, ""]]:
        inputs, label = example
        return verqcs_loss(model(inputs, key), label, self.config.structure_loss)

    def validate(self, model: Verqcs) -> Scalars | None:
        config = self.config
        if not (pairs := self._data.items["validation"][: config.max_eval_examples]):
            return None
        readings, gold = zip(*self._labelled(pairs), strict=True)
        outputs = run(model, readings, config.micro_batch_tokens, self._cache(model))
        logits = np.array([each.logits for each in outputs], float)
        calibration = Calibration.fit(logits, gold)
        metrics = self._measure(pairs, calibration(logits))
        biases = {f"bias_{place}": each for place, each in enumerate(calibration.biases)}
        return {"score": metrics["macro_f1"], **metrics, "scale": calibration.scale, **biases}

    def export(self, model: Verqcs, validation: Scalars | None) -> Writer:
        fitted = validation or {}
        biases = tuple(fitted.get(f"bias_{place}", 0.0) for place in range(len(model.labels)))
        trained = TrainedVerqcs(model, self._reader, Calibration(fitted.get("scale", 1.0), biases))
        extractor = self._structures.extractor if self._structures else None
        return lambda folder: trained.save(folder, self._source, extractor)

    def evaluate(self, folder: Path, split: str) -> Results:
        config = self.config
        pairs = self._data.require(split, config.max_eval_examples)
        trained = TrainedVerqcs.load(
            SavedModel(folder), precision=config.precision, encoder=local_copy(config.encoder)
        )
        explanations = trained.explain(
            pairs, self._structures_of(pairs), config.micro_batch_tokens, self._cache(trained.model)
        )
        probabilities = np.array([list(each.probabilities.values()) for each in explanations])
        protocol = "given structures" if config.structures else "predicted structures"
        about = {"protocol": protocol if self._structures else "text only", "split": split}
        claims, gold = zip(*((each.claim, str(each.label)) for each in pairs), strict=True)
        return Results(
            [each.as_json() for each in explanations],
            {**self._measure(pairs, probabilities), **about, "pairs": len(pairs)},
            label_tally(claims, gold, [each.label for each in explanations], config.labels),
        )

    @functools.cached_property
    def _source(self) -> EncoderSource:
        return find_encoder(self.config.encoder)

    @functools.cached_property
    def _reader(self) -> PairReader:
        self._source.require_tokens(self.config.model.window_tokens, "model.window_tokens")
        return PairReader(load_tokenizer(self._source.folder), self.config.model)

    @functools.cached_property
    def _epochs(self) -> Epochs[_Labelled]:
        config, items = self.config, self._labelled(self._data.items["train"])
        return Epochs(
            lambda _: items,
            lambda item: item[0].shape,
            batch_size=config.batch_size,
            seed=config.seed,
        )

    def _cache(self, model: Verqcs) -> FrozenStateCache | None:
        return frozen_state_cache(model.encoder, self._source.digest)

    def _structures_of(self, pairs: Sequence[Pair]) -> Mapping[str, Structure]:
        texts = {text for pair in pairs for text in (pair.claim, pair.evidence)}
        if self._structures:
            return self._structures.structures(texts)
        return {text: Structure(text) for text in texts}

    def _labelled(self, pairs: Sequence[Pair]) -> list[_Labelled]:
        found, labels = self._structures_of(pairs), self.config.labels
        return [
            (self._reader.read(found[each.claim], found[each.evidence]), labels.index(each.label))
            for each in pairs
        ]

    def _measure(
        self, pairs: Sequence[Pair], probabilities: Float[np.ndarray, "pairs labels"]
    ) -> Scalars:
        labels, gold = self.config.labels, [str(each.label) for each in pairs]
        error = expected_calibration_error(probabilities, np.array(list(map(labels.index, gold))))
        predicted = [labels[each] for each in probabilities.argmax(-1)]
        return {**label_metrics(gold, predicted, labels), "calibration_error": error}
