"""Sentence splitting. benchmarks/sentences.py compares the library with others."""

import sentencex


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Each sentence's range of characters, without the white space around it.

    >>> sentence_spans("E. coli grew 2.5 times. It died. ")
    [(0, 23), (24, 32)]
    """
    spans, end = [], 0
    for sentence in split_sentences(text):
        start = text.index(sentence, end)
        end = start + len(sentence)
        spans.append((start, end))
    return spans


def split_sentences(text: str) -> list[str]:
    return [sentence for each in sentencex.segment("en", text) if (sentence := each.strip())]
