"""The classes of an encoder that was trained for natural language inference."""

from collections.abc import Sequence

from jaxverify.errors import UserError

_NLI_LABELS = ("entailment", "contradiction", "neutral")


def nli_label_order(labels: Sequence[str]) -> tuple[int, ...]:
    """Where entailment, contradiction and neutral are among a classifier's labels."""
    names = [label.lower() for label in labels]
    if sorted(names) != sorted(_NLI_LABELS):
        raise UserError(
            f"model.nli_prior needs an encoder that classifies into {', '.join(_NLI_LABELS)}. "
            "For any other, pass --config.model.nli_prior=False."
        )
    return tuple(names.index(label) for label in _NLI_LABELS)
