"""AdamW with one learning rate for each group of parameters."""

from collections.abc import Mapping

import jax
import optax

from jaxverify.experiment import OptimizerConfig


def make_optimizer(
    config: OptimizerConfig, groups: Mapping[str, str], total_steps: int
) -> optax.GradientTransformation:
    """`groups` gives each parameter's group. Only matrices have weight decay."""
    by_group = {
        group: optax.adamw(
            learning_rate_schedule(config, config.learning_rates[group], total_steps),
            weight_decay=config.weight_decay,
            mask=lambda params: jax.tree.map(lambda each: each.ndim > 1, params),
        )
        for group in sorted(set(groups.values()))
    }
    return optax.chain(
        optax.clip_by_global_norm(config.max_gradient_norm), optax.partition(by_group, dict(groups))
    )


def learning_rate_schedule(
    config: OptimizerConfig, peak: float, total_steps: int
) -> optax.Schedule:
    """Warm-up starts above zero, so that no step is wasted."""
    warmup = round(config.warmup_share * total_steps)
    rising = optax.linear_schedule(peak / (warmup + 1), peak, max(warmup, 1))
    falling = optax.linear_schedule(
        peak, peak * config.final_rate_share, max(total_steps - warmup, 1)
    )
    return optax.join_schedules([rising, falling], [warmup])
