"""Makes an untrained PrunE model, and its reader, from a pretrained encoder."""

from flax import nnx

from jaxverify.devices import compute_dtype
from jaxverify.encoders import load_encoder
from jaxverify.encoders.source import EncoderSource
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.errors import UserError
from jaxverify.prune.config import PruneSettings, ReadingConfig
from jaxverify.prune.model import Prune
from jaxverify.prune.passages import PassageReader
from jaxverify.prune.priors import nli_label_order


def new_model(source: EncoderSource, config: PruneSettings) -> Prune:
    rngs = nnx.Rngs(config.seed)
    if config.model.nli_prior:
        # Says what to do, where loading would only report a missing classifier.
        nli_label_order(source.config.labels)
    encoder = load_encoder(
        source,
        config.tuning,
        with_classifier=config.model.nli_prior,
        dtype=compute_dtype(config.precision),
        rngs=rngs,
    )
    return Prune(encoder, config.model, rngs=rngs)


def new_reader(source: EncoderSource, reading: ReadingConfig) -> PassageReader:
    limit = source.config.max_tokens
    if limit and reading.window_tokens > limit:
        raise UserError(
            f"{source.name} reads {limit} tokens at most; "
            f"pass --config.reading.window_tokens={limit}"
        )
    return PassageReader(load_tokenizer(source.folder), reading)
