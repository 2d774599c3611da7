"""What every task that trains a PrunE model has: its data, encoder, reader, model and loss."""

import functools
from collections.abc import Sequence

from flax import nnx
from jaxtyping import Array, Float, PRNGKeyArray

from jaxverify.data.dataset import load_dataset
from jaxverify.data.records import Claim
from jaxverify.encoders.pretrained import starting_encoder
from jaxverify.encoders.source import EncoderSource, find_encoder
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.errors import UserError
from jaxverify.prune.config import PruneSettings
from jaxverify.prune.heads import find_head
from jaxverify.prune.inputs import PassageInputs, PassageTargets
from jaxverify.prune.loss import prune_loss
from jaxverify.prune.passage_model import PassageModel
from jaxverify.prune.passages import PassageReader


class PruneStage[Config: PruneSettings]:
    def __init__(self, config: Config) -> None:
        self.config, self._head = config, find_head(config.model.head)
        self._data = load_dataset(config.data_dir, config.validation_share)
        self._claims(config.eval_split)  # An empty split must not wait for training to end.

    def create_model(self) -> PassageModel:
        config, rngs = self.config, nnx.Rngs(self.config.seed)
        encoder = starting_encoder(
            self._source, config.tuning, config.precision, rngs, nli_head=config.model.nli_prior
        )
        return self._head(encoder, config.model, rngs=rngs)

    def parameter_group(self, model: PassageModel, name: str) -> str | None:
        return model.parameter_group(name)

    def loss(
        self, model: PassageModel, example: tuple[PassageInputs, PassageTargets], key: PRNGKeyArray
    ) -> dict[str, Float[Array, ""]]:
        inputs, targets = example
        return prune_loss(model(inputs, key, targets), targets, inputs.node_mask, self.config.loss)

    @functools.cached_property
    def _source(self) -> EncoderSource:
        return find_encoder(self.config.encoder)

    @functools.cached_property
    def _reader(self) -> PassageReader:
        reading = self.config.reading
        self._source.require_tokens(reading.window_tokens, "reading.window_tokens")
        return PassageReader(load_tokenizer(self._source.folder), reading)

    def _claims(self, split: str) -> Sequence[Claim]:
        if not (claims := self._data.splits.get(split)):
            remedy = (
                "the data has no claims_test.jsonl"
                if split == "test"
                else "raise --config.validation_share"
            )
            raise UserError(f"there are no {split} claims: {remedy}")
        return claims[: self.config.max_eval_examples]
