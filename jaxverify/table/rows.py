"""A table's rows, each a named config. The first is the full model."""

import collections
import copy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ml_collections import ConfigDict

from jaxverify.config_files import load_config, split_variant
from jaxverify.errors import UserError
from jaxverify.prune.config import VARIANTS as PRUNE_VARIANTS
from jaxverify.verqcs.config import VARIANTS as VERQCS_VARIANTS

_VARIANTS = {"prune": PRUNE_VARIANTS, "verqcs": VERQCS_VARIANTS}


class Row(NamedTuple):
    name: str
    config: ConfigDict
    on_curve: bool = False
    """Whether it is the full model at some L0 weight."""


def plan_rows(
    name: str, variants: Sequence[str] | None, l0_weights: Sequence[float], overrides: Sequence[str]
) -> list[Row]:
    """A variant that ends in `.py` is a config file of its own."""
    if split_variant(name)[1]:
        raise UserError("--config is the full model; name its variants with --variants")
    if any(each.partition("=")[0] == "--config.protocol" for each in overrides):
        raise UserError("pass --protocols instead of --config.protocol")
    full = load_config(name, overrides)
    if full.get("system") not in _VARIANTS:
        raise UserError(f"a table needs a config whose system is {' or '.join(_VARIANTS)}")
    if l0_weights and full.system != "prune":
        raise UserError("--l0 is for PrunE; VerQCS has no gates")

    rows = [Row("full", full, on_curve=bool(l0_weights))]
    for variant in _VARIANTS[full.system] if variants is None else variants:
        if variant.endswith(".py"):
            rows.append(Row(Path(variant).stem, load_config(variant, overrides)))
        else:
            rows.append(Row(variant, load_config(f"{name}:{variant}", overrides)))
        if rows[-1].config.get("system") != full.system:
            raise UserError(f"{variant} is not a config of the {full.system} system")
    for weight in l0_weights:
        if weight != full.loss.l0:
            rows.append(Row(f"l0={weight:g}", copy.deepcopy(full), on_curve=True))
            rows[-1].config.loss.l0 = weight

    ((commonest, count),) = collections.Counter(row.name for row in rows).most_common(1)
    if count > 1:
        raise UserError(f"two rows are named {commonest!r}")
    return rows
