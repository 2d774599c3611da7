import numpy as np

from jaxverify.data.records import Document
from jaxverify.prune.inputs import DOCUMENT_FEATURES, SENTENCE_FEATURES
from jaxverify.prune.lexical import LexicalFeaturizer
from jaxverify.retrieval.retriever import RetrievalConfig, Retriever

MATCH = Document(
    1, "Salt and pressure", ("Diets differ.", "Salt raises pressure.", "Salt is cheap.")
)
OTHER = Document(2, "Tea", ("Tea has no salt.",))


def features(claim, document, corpus=(MATCH, OTHER)):
    retriever = Retriever({each.key: each for each in corpus}, RetrievalConfig())
    return LexicalFeaturizer(retriever).features(claim, document)


def test_overlap_singles_out_the_matching_document_and_sentence():
    match, other = (features("Salt raises pressure", each) for each in (MATCH, OTHER))
    assert (match.sentences.shape, match.document.shape) == (
        (3, SENTENCE_FEATURES),
        (DOCUMENT_FEATURES,),
    )
    assert match.sentences[:, :4].argmax(0).tolist() == [1] * 4
    assert (match.document > other.document).all()


def test_a_claim_of_stop_words_in_a_corpus_of_one_is_finite():
    assert all(np.isfinite(each).all() for each in features("It is.", OTHER, [OTHER]))
