import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxverify.encoders import TuningConfig, layerwise, load_encoder
from jaxverify.encoders.tokenizer import Window, pad_windows
from jaxverify.parameters import get_parameters, with_parameters


def windows_of(lengths):
    random = np.random.RandomState(0)
    return [
        Window(random.randint(5, 50, each, np.int32), np.zeros(each, np.int32)) for each in lengths
    ]


@pytest.mark.parametrize("folder", ["bert_folder", "nli_folder"])
def test_a_layer_at_a_time_gives_the_whole_encoders_states(folder, request):
    name = str(request.getfixturevalue(folder))
    encoder = load_encoder(name, TuningConfig(1, lora_rank=2), rngs=nnx.Rngs(0))
    adapters = {k: v + 0.05 for k, v in get_parameters(encoder).items() if k.endswith("lora_b")}
    encoder = with_parameters(encoder, adapters)
    windows = windows_of([5, 300, 3, 290, 9])
    tokens = pad_windows(windows, len(windows), 300)

    lower = layerwise.lower_states(encoder, windows, 80)
    last = layerwise.upper_states(encoder, lower, 80)
    whole = jax.jit(lambda model: model.states(tokens))(encoder)
    for found, expected in zip((lower, last), whole, strict=True):
        np.testing.assert_allclose(np.concatenate(found), expected[tokens.mask], atol=1e-4)


def test_a_layer_with_adapters_runs_a_frozen_layers_program(nli_folder):
    encoder = load_encoder(str(nli_folder), TuningConfig(1, lora_rank=2), rngs=nnx.Rngs(0))
    frozen, tuned = (jax.tree.structure(each.merged()) for each in encoder.layers)
    assert frozen == tuned != jax.tree.structure(encoder.layers[1])


def test_merging_in_bfloat16_keeps_a_small_adapters_effect_on_average(nli_folder):
    tuning = TuningConfig(lora_rank=1)
    query = load_encoder(str(nli_folder), tuning, dtype=jnp.bfloat16, rngs=nnx.Rngs(0))
    query = query.layers[0].query
    before = np.asarray(query.merged().kernel[...], np.float64)
    step = np.median(abs(before)) / 2**10  # Under half of bfloat16's spacing, for most entries.
    query.lora_a[...] = jnp.ones_like(query.lora_a[...])
    query.lora_b[...] = jnp.full_like(query.lora_b[...], step)
    change = np.asarray(query.merged().kernel[...], np.float64) - before
    assert change.mean() == pytest.approx(step, rel=0.3)


def test_a_batch_of_sentences_and_excerpts_is_under_a_tenth_padding(nli_folder):
    lengths = np.random.RandomState(0).lognormal(np.log(130), 0.5, 500).astype(int).tolist()
    plan = list(layerwise.plan_batches(load_encoder(str(nli_folder)), lengths, None))
    assert sorted(each for positions, _, _ in plan for each in positions) == list(range(500))
    assert 0.9 < sum(lengths) / sum(rows * shape.length for _, rows, shape in plan) <= 1


def test_chunks_hold_every_item_once_and_stay_small():
    windows = windows_of([400, 30] * 500)
    chunks = list(layerwise.in_chunks(windows, lambda each: [each], ""))
    assert sorted(each for chunk in chunks for each in chunk) == list(range(1000))
    assert max(sum(len(windows[each].ids) for each in chunk) for chunk in chunks) < 60_000


def test_only_frozen_matrices_are_held_in_bfloat16(nli_folder):
    encoder = load_encoder(str(nli_folder), TuningConfig(frozen_layers=1), dtype=jnp.bfloat16)
    narrow = {name for name, each in get_parameters(encoder).items() if each.dtype != jnp.float32}
    assert len(narrow) == 6
    assert all(name.startswith("layers.0.") for name in narrow)


def test_neighbours_do_not_change_a_windows_rounding(nli_folder):
    encoder = load_encoder(str(nli_folder), TuningConfig(frozen_layers=2), dtype=jnp.bfloat16)
    windows = windows_of([20, 45, *[30] * 70])
    (alone,) = layerwise.lower_states(encoder, windows[:1], None)
    np.testing.assert_array_equal(layerwise.lower_states(encoder, windows, None)[0], alone)
