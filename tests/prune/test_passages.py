import numpy as np
import pytest

from jaxverify.data.records import Document
from jaxverify.encoders.tokenizer import load_tokenizer
from jaxverify.errors import UserError
from jaxverify.prune.config import ReadingConfig
from jaxverify.prune.passages import PassageReader
from tests import tiny

WORDS = [word for word in tiny.VOCABULARY if word.isalpha()]


@pytest.fixture(scope="module")
def tokenizer(nli_folder):
    return load_tokenizer(nli_folder)


def text(ids):
    return " ".join(tiny.VOCABULARY[each] for each in ids)


@pytest.mark.parametrize(
    ("config", "expected", "spans"),
    [
        (ReadingConfig(), "[CLS] salt [SEP] blood pressure fell [SEP]", [-1, 0, -1, 1, 1, 2, -1]),
        (
            ReadingConfig(claim_first=False, title=True),
            "[CLS] diet blood pressure fell [SEP] salt [SEP]",
            [-1, -1, 1, 1, 2, -1, 0, -1],
        ),
    ],
)
def test_layout(config, expected, spans, tokenizer):
    document = Document(1, "Diet", ("Blood pressure", " ", "fell"))
    (passage,) = PassageReader(tokenizer, config).passages("salt", document)
    assert text(passage.windows[0].ids) == expected
    assert passage.spans[0].tolist() == spans
    assert passage.sentences == [0, 2]


@pytest.mark.parametrize("seed", range(25))
def test_every_word_is_read_once_with_the_claim_in_each_window(seed, tokenizer):
    random = np.random.RandomState(seed)
    config = ReadingConfig(
        seed % 2 == 0, seed % 3 == 0, 64, random.randint(1, 5), random.randint(1, 30)
    )
    lengths = random.choice([0, 1, 3, 12, 30, 150], size=random.randint(1, 60))
    title, *sentences = (" ".join(random.choice(WORDS, length)) for length in [seed * 4, *lengths])
    reader = PassageReader(tokenizer, config)

    pieces = [[] for _ in sentences]
    for passage in reader.passages("salt raises pressure", Document(1, title, tuple(sentences))):
        assert reader.shape(passage) in reader.shapes
        for window, spans in zip(passage.windows, passage.spans, strict=True):
            assert len(window.ids) <= 64
            assert text(window.ids[spans == 0]) == "salt raises pressure"
            for node in np.unique(spans[spans > 0]):
                pieces[passage.sentences[node - 1]].append(text(window.ids[spans == node]))
    assert [" ".join(each) for each in pieces] == sentences
    assert all(len(each) == 1 for each, n in zip(pieces, lengths, strict=True) if 0 < n <= 58)


def test_windows_are_of_like_length(tokenizer):
    document = Document(1, "", ("salt " * 30,) * 18)
    (passage,) = PassageReader(tokenizer, ReadingConfig()).passages("salt", document)
    assert [len(window.ids) for window in passage.windows] == [274, 274]


def test_an_overlong_claim_is_refused(tokenizer):
    with pytest.raises(UserError, match="has 257 tokens; the limit is 256"):
        PassageReader(tokenizer, ReadingConfig()).claim_ids("salt " * 257)
