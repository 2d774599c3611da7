"""A head of one's own, with its config: linear classifiers on mean-pooled sentences.

python -m jaxverify.main --config=examples/linear_head.py
python -m jaxverify.table --config=prune_frozen --variants=no_graph,examples/linear_head.py
"""

from flax import nnx
from jaxtyping import PRNGKeyArray
from ml_collections import ConfigDict

from jaxverify.config_files import load_config
from jaxverify.encoders import Encoder
from jaxverify.layers import masked_softmax
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.heads import register_head
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.passage_model import EncodedPassage, PassageModel


@register_head("linear")
class LinearHead(PassageModel):
    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        super().__init__(encoder, config, rngs=rngs)
        width, zeros = encoder.config.hidden_size, nnx.initializers.zeros
        self.rationale = nnx.Linear(width, 1, kernel_init=zeros, rngs=rngs)
        self.abstract = nnx.Linear(width, 3, kernel_init=zeros, rngs=rngs)

    def read(
        self, passage: EncodedPassage, targets: PassageTargets | None, key: PRNGKeyArray | None
    ) -> PassageOutputs:
        tokens = passage.spans[1:]
        sentences = tokens @ passage.states / tokens.sum(-1, keepdims=True).clip(1)
        rationales = self.rationale(sentences)[:, 0] + passage.rationale_prior
        logits = self.abstract(masked_softmax(rationales, passage.node_mask) @ sentences)
        return PassageOutputs(logits[0], logits[1:], rationales)


def get_config() -> ConfigDict:
    config = load_config("prune_frozen")
    config.model.head = "linear"
    return config
