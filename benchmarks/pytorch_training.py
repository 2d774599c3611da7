"""Trains an encoder in PyTorch on jaxverify's batches, under one linear layer instead of PrunE."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
import transformers

from jaxverify.devices import rows_per_device
from jaxverify.encoders import Tokens, TuningConfig
from jaxverify.placement import Examples

Steps = Callable[[Sequence[Examples]], None]
"""Trains on the batches, and returns when the device has finished."""


def real_windows(examples: Examples) -> Tokens:
    """All of a step's windows, less those that are only padding."""
    inputs = (examples.to_example(each, examples.shape)[0] for each in examples.items)
    tokens = jax.tree.map(lambda *rows: np.concatenate(rows), *(each.tokens for each in inputs))
    return jax.tree.map(lambda leaf: leaf[tokens.mask.any(1)], tokens)


def pytorch_steps(
    folder: Path,
    tuning: TuningConfig,
    precision: str,
    *,
    micro_batch_tokens: int | None = None,
    compiled: bool = False,
) -> Steps:
    """transformers uses SDPA wherever the encoder supports it. bfloat16 is by autocast."""
    device = "cpu" if jax.default_backend() == "cpu" else "cuda"
    model = transformers.AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        hidden_dropout_prob=tuning.dropout,
        attention_probs_dropout_prob=tuning.attention_dropout,
    )
    if tuning.lora_rank:
        model.requires_grad_(False)
        for layer in model.encoder.layer[tuning.frozen_layers :]:
            for each in [each for each in layer.modules() if isinstance(each, torch.nn.Linear)]:
                _add_adapter(each, tuning.lora_rank)
    model.to(device).train()
    head = torch.nn.Linear(model.config.hidden_size, 1, device=device)
    parameters = [each for each in (*model.parameters(), *head.parameters()) if each.requires_grad]
    optimizer = torch.optim.AdamW(parameters, lr=1e-5, fused=True)
    forward = torch.compile(model, dynamic=True) if compiled else model

    def steps(batches: Sequence[Examples]) -> None:
        for examples in batches:
            rows = rows_per_device(examples.shape._replace(windows=1), micro_batch_tokens)
            columns = (torch.tensor(leaf).long().split(rows) for leaf in real_windows(examples))
            for micro_batch in zip(*columns, strict=True):
                used = int(micro_batch[-1].sum(1).max())
                ids, type_ids, mask = (
                    each[:, :used].to(device, non_blocking=True) for each in micro_batch
                )
                with torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"):
                    output = forward(input_ids=ids, token_type_ids=type_ids, attention_mask=mask)
                    loss = head(output.last_hidden_state).square().mean()
                loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
        if device == "cuda":
            torch.cuda.synchronize()

    return steps


def _add_adapter(linear: Any, rank: int) -> None:
    down = torch.nn.Linear(linear.in_features, rank, bias=False)
    up = torch.nn.Linear(rank, linear.out_features, bias=False)
    torch.nn.init.zeros_(up.weight)
    linear.adapter = torch.nn.Sequential(down, up)
    linear.register_forward_hook(lambda _, inputs, output: output + up(down(inputs[0])))
