"""Sentence splitting. benchmarks/sentences.py compares the library with others."""

import re

import sentencex

# The library's time grows with the square of a text's quotations, so it gets this much at once.
_WINDOW = 20_000
# It panics on these, which cost nothing to replace.
_WIDE_SPACE = re.compile(r"[^\S \t\r\n]")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Each sentence's range of characters, without the white space around it.

    >>> sentence_spans("E. coli grew 2.5 times. It died. ")
    [(0, 23), (24, 32)]
    """
    text, spans, end = _WIDE_SPACE.sub(" ", text), [], 0
    while end < len(text):
        limit = min(end + _WINDOW, len(text))
        sentences = [s for each in sentencex.segment("en", text[end:limit]) if (s := each.strip())]
        unfinished = limit < len(text) and len(sentences) > 1
        for sentence in sentences[:-1] if unfinished else sentences:
            start = text.index(sentence, end)
            end = start + len(sentence)
            spans.append((start, end))
        end = end if unfinished else limit
    return spans


def located_sentences(text: str) -> list[tuple[int, str]]:
    """Each sentence, after the character at which it starts."""
    return [(start, text[start:end]) for start, end in sentence_spans(text)]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]
