"""Paragraph-Joint (Li, Burns and Peng 2021, arXiv:2012.14500)."""

from flax import nnx
from jaxtyping import PRNGKeyArray

from jaxverify.data.records import LABELS
from jaxverify.encoders import Encoder
from jaxverify.layers import Head, masked_softmax
from jaxverify.layers.dropout import dropout, split_key
from jaxverify.prune.baselines.parts import AdditiveAttention, select_rationales, split_label
from jaxverify.prune.config import ModelConfig
from jaxverify.prune.inputs import PassageOutputs, PassageTargets
from jaxverify.prune.passage_model import EncodedPassage, PassageModel


class ParagraphJoint(PassageModel):
    """Classifies each sentence, then reads the label off those that it selected."""

    def __init__(self, encoder: Encoder, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        super().__init__(encoder, config, rngs=rngs)
        width, hidden = encoder.config.hidden_size, config.hidden_dim
        self.words = AdditiveAttention(width, hidden, rngs=rngs)
        self.rationale_head = Head(width, hidden, 1, rngs=rngs)
        self.label_head = Head(width, hidden, len(LABELS), rngs=rngs)

    def read(
        self, passage: EncodedPassage, targets: PassageTargets | None, key: PRNGKeyArray | None
    ) -> PassageOutputs:
        dropout_key, sampling_key = split_key(key, 2)
        sentences = masked_softmax(self.words(passage.states), passage.spans[1:]) @ passage.states
        sentences = dropout(sentences, self.config.dropout, dropout_key)
        rationales = self.rationale_head(sentences)[:, 0] + passage.rationale_prior
        selected = select_rationales(rationales, passage.node_mask, targets, sampling_key)
        label = self.label_head(masked_softmax(rationales, selected) @ sentences)
        return PassageOutputs(*split_label(label), rationales)
