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
    """`loss`, its unweighted terms and, with gates, `edges_kept`: the share that are open.

    `loss = w1 * retrieval + w2 * stance + w3 * rationale + w0 * l0` (PrunE, section 4.2.3), plus
    any `penalty` of the head's. The first three are cross-entropies, averaged over sentences.
    `stance` adds the abstract's to the sentences'. The abstract's stance and the rationales are
    learned from evidence only.
    """
    label, is_evidence = jnp.asarray(targets.label), targets.is_evidence
    binary, categorical = (
        optax.sigmoid_binary_cross_entropy,
        optax.softmax_cross_entropy_with_integer_labels,
    )
    retrieval = binary(outputs.relevance_logit + targets.relevance_offset, is_evidence)
    rationale = binary(outputs.rationale_logits, jnp.asarray(targets.rationales))
    terms = {
        "retrieval": retrieval * targets.retrieved,
        "stance": categorical(outputs.stance_logits, label * is_evidence) * is_evidence,
        "rationale": masked_mean(rationale, node_mask) * is_evidence * targets.teaches_selection,
    }
    if outputs.sentence_stance_logits is not None:
        labels = jnp.where(targets.rationales, label, _NO_EVIDENCE)
        terms["stance"] += masked_mean(
            categorical(outputs.sentence_stance_logits, labels), node_mask
        )
    notes = {}
    if outputs.gates is not None:
        edges = jnp.maximum(outputs.gated_edges, 1)
        divisor = edges if weights.l0_reduction == "mean" else 1
        terms["l0"] = jnp.divide(outputs.expected_open_edges, divisor)
        notes["edges_kept"] = (outputs.gates > 0).sum() / edges
    total = sum((getattr(weights, name) * term for name, term in terms.items()), jnp.zeros(()))
    if outputs.penalty is not None:
        total, notes["penalty"] = total + outputs.penalty, outputs.penalty
    return {"loss": total, **terms, **notes}
