"""PrunE's weighted multi-task loss, for one passage."""

import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxverify.data.records import LABELS
from jaxverify.layers import masked_mean
from jaxverify.prune.config import LossConfig
from jaxverify.prune.inputs import PassageOutputs, PassageTargets

_NO_EVIDENCE = LABELS.index("NOT_ENOUGH_INFO")


def prune_loss(
    outputs: PassageOutputs,
    targets: PassageTargets,
    node_mask: Bool[ArrayLike, "nodes"],
    weights: LossConfig = LossConfig(),
) -> dict[str, Float[Array, ""]]:
    """`loss`, its four unweighted terms, and `edges_kept`, the share of gates that are open.

    `loss = w1 * retrieval + w2 * stance + w3 * rationale + w0 * l0` (PrunE, section 4.2.3). The
    first three are cross-entropies, averaged over sentences. `stance` adds the abstract's to the
    sentences'. The abstract's stance and the rationales are learned from evidence only.
    """
    label = jnp.asarray(targets.label)
    is_evidence = label != _NO_EVIDENCE
    binary, categorical = (
        optax.sigmoid_binary_cross_entropy,
        optax.softmax_cross_entropy_with_integer_labels,
    )

    retrieval = binary(outputs.relevance_logit + targets.relevance_offset, is_evidence)
    stance = categorical(outputs.stance_logits, jnp.where(is_evidence, label, 0))
    sentence_labels = jnp.where(targets.rationales, label, _NO_EVIDENCE)
    sentence_stance = categorical(outputs.sentence_stance_logits, sentence_labels)
    rationale = binary(outputs.rationale_logits, jnp.asarray(targets.rationales))
    edges = jnp.maximum(outputs.gated_edges, 1)

    terms = {
        "retrieval": retrieval * targets.retrieved,
        "stance": stance * is_evidence + masked_mean(sentence_stance, node_mask),
        "rationale": masked_mean(rationale, node_mask) * is_evidence * targets.teaches_selection,
        "l0": outputs.expected_open_edges / (edges if weights.l0_reduction == "mean" else 1),
    }
    total = sum((getattr(weights, name) * term for name, term in terms.items()), jnp.zeros(()))
    return {"loss": total, **terms, "edges_kept": (outputs.gates > 0).sum() / edges}
