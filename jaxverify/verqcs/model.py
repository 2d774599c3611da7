"""The VerQCS model, for one claim and one piece of evidence. Use `jax.vmap` for a batch."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from jaxverify.data.structures import ENTITY_TYPES, RELATION_TYPES
from jaxverify.encoders import Encoder
from jaxverify.encoders.nli import nli_label_order
from jaxverify.layers import (
    FactorAttention,
    Head,
    TreeEncoder,
    attention_pool,
    pair_features,
    root_weights,
)
from jaxverify.layers.dropout import dropout, split_key
from jaxverify.layers.gcn import NO_TREE
from jaxverify.verqcs.config import FACTOR_HEADS, ModelConfig
from jaxverify.verqcs.inputs import PairInputs, PairOutputs, StructureInputs

# The labels that mean entailment, contradiction and neutral.
_LIKE_NLI = (
    ("support", "entailment"),
    ("contradict", "contradiction", "contrasting"),
    ("not_enough_info", "neutral"),
)
# Below 1, since NLI models are overconfident on scientific text.
_NLI_SCALE = 0.4


class StructureEncoder(nnx.Module):
    """From token states to one embedding for the claim and one for the evidence (4.2 to 4.5)."""

    def __init__(self, width: int, config: ModelConfig, *, rngs: nnx.Rngs) -> None:
        hidden = config.hidden_dim
        self.pooling_query = nnx.Param(jnp.zeros(width))
        self.entities = nnx.Linear(width, hidden, rngs=rngs)
        self.kinds = nnx.Linear(len(ENTITY_TYPES) + 1, hidden, use_bias=False, rngs=rngs)
        self.roles = nnx.Linear(len(RELATION_TYPES), hidden, use_bias=False, rngs=rngs)
        self.factors = (
            FactorAttention(hidden, FACTOR_HEADS, rngs=rngs) if config.cross_attention else None
        )
        self.trees = TreeEncoder(
            hidden,
            layers=config.graph_layers,
            layer=config.graph_layer,
            homogenize=config.homogenization,
            rngs=rngs,
        )
        self.similarity = nnx.Linear(hidden, hidden // FACTOR_HEADS, use_bias=False, rngs=rngs)

    def __call__(
        self, states: Float[Array, "tokens dim"], inputs: StructureInputs
    ) -> tuple[Float[Array, "2 hidden"], Float[Array, "trees"]]:
        """The two sides' embeddings, and each tree's weight within its side."""
        trees = self.embed_trees(states, inputs)
        weights = root_weights(self.similarity(trees), *jnp.asarray(inputs.roots))
        return weights @ trees, weights.sum(0)

    def embed_trees(
        self, states: Float[Array, "tokens dim"], inputs: StructureInputs
    ) -> Float[Array, "trees hidden"]:
        places, (starts, ends) = jnp.ravel(inputs.places), jnp.asarray(inputs.spans).T[..., None]
        pooled = attention_pool(
            states, self.pooling_query[...], (starts <= places) & (places < ends)
        )
        kinds = jnp.asarray(inputs.kinds)
        entities = self.entities(jax.nn.standardize(pooled)) + self.kinds(
            kinds.astype(states.dtype)
        )
        if self.factors is not None:
            entities = self.factors(entities, kinds[:, ENTITY_TYPES.index("factor")])

        # A nested association's own words reach its parent through its tree.
        plain = jnp.equal(inputs.forest.nested, NO_TREE)[:, None]
        nodes = entities[inputs.node_entities] * plain
        nodes += self.roles(jnp.asarray(inputs.roles, states.dtype))
        return self.trees(nodes, inputs.forest, jnp.shape(inputs.roots)[1], jnp.size(inputs.levels))


class Verqcs(nnx.Module):
    def __init__(
        self, encoder: Encoder, config: ModelConfig, labels: Sequence[str], *, rngs: nnx.Rngs
    ) -> None:
        self.config, self.labels = config, tuple(labels)
        self.encoder = encoder
        width, hidden = encoder.config.hidden_size, config.hidden_dim
        self.head = Head(
            width * config.text + 4 * hidden * config.structure, hidden, len(labels), rngs=rngs
        )
        if config.structure:
            self.structure = StructureEncoder(width, config, rngs=rngs)
        if config.text:
            self.window_query = nnx.Param(jnp.zeros(width))
        if config.structure and config.text:
            self.structure_head = Head(4 * hidden, hidden, len(labels), rngs=rngs)
        if config.nli_prior:
            self.nli_order = nli_label_order(encoder.config.labels)
            alike = [[label.lower() in names for label in labels] for names in _LIKE_NLI]
            self.nli_prior = nnx.Param(_NLI_SCALE * jnp.array(alike, jnp.float32))

    def __call__(self, inputs: PairInputs, key: PRNGKeyArray | None = None) -> PairOutputs:
        """With a key, dropout is on."""
        encoder_key, head_key = split_key(key, 2)
        states, first_tokens = self.encoder.features(
            inputs.tokens, inputs.frozen_states, encoder_key, inputs.last_states
        )

        features, logits = [], jnp.zeros(len(self.labels))
        structure_logits = weights = None
        if self.config.text:
            windows = jnp.asarray(inputs.tokens.mask)[None, :, 0]
            features += list(attention_pool(first_tokens, self.window_query[...], windows))
        if self.config.nli_prior:
            nli_logits = self.encoder.classifier(features[0])[jnp.array(self.nli_order)]
            logits += nli_logits @ self.nli_prior[...]
        if inputs.structure is not None and self.config.structure:
            sides, weights = self.structure(states, inputs.structure)
            features.append(pair_features(*sides))
            if self.config.text:
                structure_logits = self.structure_head(features[-1])
        logits += self.head(dropout(jnp.concatenate(features), self.config.dropout, head_key))
        return PairOutputs(logits, structure_logits, weights)

    def parameter_group(self, name: str) -> str | None:
        """`encoder` or `head` for a weight that trains, and None for a frozen one."""
        owner, *path = name.split(".")
        if owner == "encoder":
            return "encoder" if self.encoder.trains(path) else None
        return "head"


def verqcs_loss(
    outputs: PairOutputs, label: Int[ArrayLike, ""], structure_weight: float = 0.0
) -> dict[str, Float[Array, ""]]:
    """Cross-entropy, plus that of the structure alone, which keeps its tree weights in use."""
    cross_entropy = optax.softmax_cross_entropy_with_integer_labels
    terms = {"label": cross_entropy(outputs.logits, jnp.asarray(label))}
    if outputs.structure_logits is not None:
        terms["structure"] = cross_entropy(outputs.structure_logits, jnp.asarray(label))
    return {"loss": terms["label"] + structure_weight * terms.get("structure", 0), **terms}
