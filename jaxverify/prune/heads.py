"""The heads that `model.head` can name."""

from collections.abc import Callable

from jaxverify.errors import UserError
from jaxverify.prune.baselines.arsjoint import ArsJoint
from jaxverify.prune.baselines.kgat import Kgat
from jaxverify.prune.baselines.paragraph_joint import ParagraphJoint
from jaxverify.prune.model import Prune
from jaxverify.prune.passage_model import PassageModel

_BUILT_IN: dict[str, type[PassageModel]] = {
    "prune": Prune,
    "kgat": Kgat,
    "paragraph_joint": ParagraphJoint,
    "arsjoint": ArsJoint,
}
_registered: dict[str, type[PassageModel]] = {}


def register_head[Head: type[PassageModel]](name: str) -> Callable[[Head], Head]:
    """A class decorator. An exported model holds this name, never a path to import."""
    if name in _BUILT_IN:
        raise UserError(f"{name!r} is a built-in head; choose another name")

    def register(head: Head) -> Head:
        _registered[name] = head
        return head

    return register


def find_head(name: str) -> type[PassageModel]:
    heads = _BUILT_IN | _registered
    if name not in heads:
        raise UserError(
            f"there is no head {name!r}, only: {', '.join(heads)}. "
            "To use one of your own, first import the file that registers it."
        )
    return heads[name]
