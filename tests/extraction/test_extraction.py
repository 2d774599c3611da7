import itertools
import json

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

from jaxverify import UserError
from jaxverify.data.nesting import without_overlaps
from jaxverify.data.spert import read_spert
from jaxverify.data.structures import Entity, Structure
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.extraction.batches import pieces
from jaxverify.extraction.segmentation import IMPOSSIBLE, log_partition
from jaxverify.layers import range_max
from jaxverify.metrics.structures import structure_metrics
from tests.verqcs.figures import FIGURE_3B, structure

SENTENCE = {
    "text": "Low-fat milk  may help.",
    "tokens": ["Low", "-", "fat", "milk", "may", "help", "."],
    "entities": [
        {"start": 5, "end": 6, "type": "association"},
        {"start": 0, "end": 4, "type": "factor"},
        {"start": 4, "end": 5, "type": "magnitude"},
    ],
    "relations": [
        {"head": 0, "tail": 1, "type": "arg0"},
        {"head": 0, "tail": 1, "type": "comp_to"},
        {"head": 0, "tail": 2, "type": "modifier"},
        {"head": 1, "tail": 0, "type": "q+"},
    ],
}


def test_sciclaim_is_mapped_onto_the_text_as_written(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([SENTENCE]))
    relations = "2-arg0-0 2-comp_to-0 2-modifying-1"
    expected = structure(SENTENCE["text"], "f:Low-fat milk|m:may|a:help", relations)
    assert read_spert(tmp_path / "a.json") == [expected]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"entities": [{"start": 5, "end": 9, "type": "factor"}]}, "spans tokens 5 to 9, of 7"),
        ({"relations": [{"head": 0, "tail": -1, "type": "arg0"}]}, "joins entities 0 and -1"),
        ({"relations": [{"head": 0, "tail": 1, "type": "causes"}]}, "unknown type 'causes'"),
        ({"tokens": None}, "tokens"),
    ],
)
def test_a_bad_annotation_is_refused_with_its_place(tmp_path, change, message):
    (tmp_path / "a.json").write_text(json.dumps([SENTENCE, SENTENCE | change]))
    with pytest.raises(UserError, match=f"a.json, sentence 2: .*{message}"):
        read_spert(tmp_path / "a.json")


def test_figure_3a_becomes_figure_3b():
    patients, greater, volume, likely, benefit, statins = FIGURE_3B.entities
    outer = Entity(patients.start, volume.end, "factor")
    links = [(benefit, outer, "arg1"), (benefit, likely, "modifying"), (benefit, statins, "arg0")]
    overlapping = Structure.of(FIGURE_3B.text, [outer, greater, likely, benefit, statins], links)
    assert without_overlaps(overlapping) == Structure.of(
        FIGURE_3B.text, FIGURE_3B.entities, FIGURE_3B.links
    )


def test_no_overlap_survives():
    random, text = np.random.RandomState(0), "ab " * 12
    for _ in range(200):
        ends = np.sort(random.randint(12, size=(5, 2))).tolist()
        kinds = random.choice(["factor", "association"], 5).tolist()
        entities = [Entity(3 * a, 3 * b + 2, k) for (a, b), k in zip(ends, kinds, strict=True)]
        links = [(entities[a], entities[b], "arg0") for a, b in random.randint(5, size=(3, 2))]
        result = without_overlaps(Structure.of(text, entities, links))
        assert not any(a.overlaps(b) for a, b in itertools.combinations(result.entities, 2))


def test_the_partition_sums_over_every_set_of_spans():
    logits = np.random.RandomState(0).randn(4, 3, 2).astype(np.float32)
    logits[np.add.outer(range(4), range(3)) > 3] = IMPOSSIBLE

    def sets_from(start):
        if start >= 4:
            return [0.0]
        spans = itertools.product(range(min(3, 4 - start)), range(2))
        with_one = [
            logits[start, w, t] + rest for w, t in spans for rest in sets_from(start + w + 1)
        ]
        return sets_from(start + 1) + with_one

    assert log_partition(logits) == pytest.approx(logsumexp(sets_from(0)), abs=1e-5)


def test_range_maxima_match_slices():
    states = np.random.RandomState(0).randn(11, 3).astype(np.float32)
    starts, ends = np.triu_indices(12, 1)
    expected = [states[start:end].max(0) for start, end in zip(starts, ends, strict=True)]
    np.testing.assert_array_equal(jax.jit(range_max)(states, starts, ends), expected)


def test_a_very_long_sentence_is_read_whole(nli_folder):
    text = "  " + " ".join(["salt", "blood"] * 200)
    found = [piece.tokens for piece in pieces(load_tokenizer(nli_folder), text)]
    words = [
        text[a:b] for each in found for a, b in zip(each.starts, each.ends, strict=True) if a < b
    ]
    assert (len(found), words) == (2, text.split())


def test_a_relation_needs_both_spans_exact():
    gold = structure("salt harms the heart", "f:salt|a:harms|f:the heart", "1-arg0-0 1-arg1-2")
    found = structure(gold.text, "f:salt|a:harms|f:heart", "1-arg0-0 1-arg1-2 1-comp_to-0")
    metrics = structure_metrics([gold], [found])
    names = ("entity_f1", "factor_f1", "relation_precision", "relation_recall", "arg1_f1")
    assert [metrics[name] for name in names] == pytest.approx([2 / 3, 1 / 2, 1 / 3, 1 / 2, 0])
