"""What can be checked of the accelerator path without one."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo as cudnn

from jaxverify.encoders import Tokens, attention, layer, load_encoder
from jaxverify.training.trainer import Trainer
from tests import tiny

FULL_TUNING = {"model.nli_prior": False, "tuning.frozen_layers": 0, "tuning.lora_rank": 0}


def first_step(encoder, changes):
    task = tiny.task(encoder, changes)
    trainer = Trainer(task)
    batch = trainer.shard(next(task.batches(trainer.model, range(1))))
    return trainer, trainer.step_arguments(batch)


@pytest.fixture
def accelerator(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")


@pytest.mark.usefixtures("accelerator")
def test_the_step_lowers_for_tpu_and_cuda(nli_folder):
    changes = {"precision": "bfloat16", "shard_weights": True, "rematerialize": True}
    trainer, arguments = first_step(nli_folder, changes)
    exported = jax.export.export(trainer.step, platforms=["tpu", "cuda"])(*arguments)
    assert (exported.platforms, exported.nr_devices) == (("tpu", "cuda"), 2)
    assert "bf16" in exported.mlir_module()
    assert "optimization_barrier" in exported.mlir_module()


def test_sharding_divides_the_weights_and_the_optimizers_state(bert_folder):
    trainer = Trainer(tiny.task(bert_folder, FULL_TUNING | {"shard_weights": True}))
    leaves = jax.tree.leaves(trainer.state)
    on_one_device = sum(each.addressable_shards[0].data.size for each in leaves)
    assert on_one_device < 0.55 * sum(each.size for each in leaves)


def test_rematerialization_keeps_less_for_the_backward_pass(bert_folder):
    encoder = load_encoder(str(bert_folder))
    tokens = Tokens(*np.ones((2, 2, 64), np.int32), np.ones((2, 64), bool))

    def kept():
        _, backward = jax.eval_shape(lambda: jax.vjp(lambda model: model(tokens), encoder))
        return sum(each.size for each in jax.tree.leaves(backward))

    without = kept()
    encoder.set_attributes(rematerialize=True, raise_if_not_found=False)
    assert kept() < without / 2


def test_fused_attention_gives_the_same_states(bert_folder, monkeypatch):
    encoder = load_encoder(str(bert_folder))
    ids = np.random.default_rng(0).integers(5, 50, (3, 8))
    tokens = Tokens(ids, ids % 2, np.arange(8) < np.array([[8], [3], [0]]))
    expected = encoder(tokens)
    monkeypatch.setattr(layer, "fused_kernel", lambda _: "xla")
    fused = encoder(tokens)
    np.testing.assert_allclose(fused[tokens.mask], expected[tokens.mask], atol=1e-5)
    assert jnp.isfinite(fused).all()


@pytest.mark.usefixtures("accelerator")
@pytest.mark.parametrize(("dropout", "fused"), [(0.0, True), (0.1, False)])
def test_a_gpu_trains_with_cudnn_unless_attention_has_dropout(
    dropout, fused, bert_folder, monkeypatch
):
    monkeypatch.setattr(attention, "_has_ampere_or_later", lambda: True)
    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91100)
    changes = FULL_TUNING | {"precision": "bfloat16", "tuning.attention_dropout": dropout}
    trainer, arguments = first_step(bert_folder, changes)
    program = str(trainer.step.trace(*arguments).jaxpr)
    assert ("dot_product_attention_bwd" in program) == fused
