import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxverify.encoders import TuningConfig, load_encoder
from jaxverify.encoders.cache import FrozenStateCache
from jaxverify.encoders.lora import Projection
from jaxverify.encoders.tokenizer import Window, pad_windows
from jaxverify.parameters import get_parameters, with_parameters


def window(*ids):
    return Window(np.array(ids, np.int32), np.zeros(len(ids), np.int32))


def test_adapters_and_freezing_start_from_the_pretrained_function(nli_folder):
    tokens = pad_windows([window(2, 9, 8, 3)], 1, 6)
    tuned = load_encoder(str(nli_folder), TuningConfig(1, lora_rank=2), rngs=nnx.Rngs(0))
    np.testing.assert_allclose(tuned(tokens), load_encoder(str(nli_folder))(tokens), atol=1e-6)


@pytest.mark.parametrize(
    ("tuning", "owners", "count"),
    [
        (TuningConfig(), {"embeddings", "layers.0", "layers.1"}, 38),
        (TuningConfig(frozen_layers=1), {"layers.1"}, 16),
        (TuningConfig(frozen_layers=1, lora_rank=2), {"layers.1"}, 12),
        (TuningConfig(lora_rank=2), {"layers.0", "layers.1"}, 24),
    ],
)
def test_which_weights_train(tuning, owners, count, nli_folder):
    encoder = load_encoder(str(nli_folder), tuning, rngs=nnx.Rngs(0))
    trained = [name for name in get_parameters(encoder) if encoder.trains(name.split("."))]
    assert len(trained) == count
    assert {name[:8] if name.startswith("layers") else "embeddings" for name in trained} == owners


def test_the_adapters_gradient_is_that_of_the_plain_formula():
    layer = Projection(5, 7, rngs=nnx.Rngs(0))
    layer.add_adapter(2, nnx.Rngs(1))
    random = np.random.RandomState(0)
    weights = {
        name: jnp.array(random.randn(*each.shape)) for name, each in get_parameters(layer).items()
    }
    x = jnp.array(random.randn(3, 4, 5))

    def ours(w, x):
        return jnp.sin(jax.vmap(with_parameters(layer, w).adapted)(x)).sum()

    def plain(w, x):
        return jnp.sin(x @ (w["kernel"] + w["lora_a"] @ w["lora_b"]) + w["bias"]).sum()

    gradients = [jax.tree.leaves(jax.grad(each, (0, 1))(weights, x)) for each in (ours, plain)]
    for actual, expected in zip(*gradients, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_the_cache_holds_the_frozen_layers_output_and_computes_it_once(nli_folder, empty_cache):
    encoder = load_encoder(str(nli_folder), TuningConfig(frozen_layers=1))
    windows = [window(2, 9, 3), window(*range(5, 80))]
    cache = FrozenStateCache(encoder, "weights")
    cache.fill(encoder, [*windows, window(2, 9, 3)], None)
    written = {path: path.stat().st_ino for path in empty_cache.rglob("*.npy")}
    assert len(written) == 2

    tokens = pad_windows(windows, 2, 90)
    found = np.concatenate(cache.read(windows))
    np.testing.assert_allclose(found, encoder.lower(tokens)[tokens.mask], atol=3e-3)

    FrozenStateCache(encoder, "weights").fill(encoder, windows, None)
    assert {path: path.stat().st_ino for path in empty_cache.rglob("*.npy")} == written


def test_other_weights_or_depths_do_not_share_cached_states(nli_folder, empty_cache):
    for digest, depth in [("one", 1), ("two", 1), ("one", 2)]:
        encoder = load_encoder(str(nli_folder), TuningConfig(frozen_layers=depth))
        FrozenStateCache(encoder, digest).fill(encoder, [window(2, 9, 3)], None)
    assert len(list(empty_cache.rglob("*.npy"))) == 3
