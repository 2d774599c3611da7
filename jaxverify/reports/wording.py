"""What the formats for people have in common."""

import re

from jaxverify.results import Abstract, Result

# Control characters, and those that reorder the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PLAIN_TYPE = re.compile(r"(?i)(journal ?)?article$|research support|english abstract|misc$")


def printable(text: object) -> str:
    r"""One line, in which a control character is shown rather than obeyed.

    >>> print(printable("red\x1b[31m\ntext"))
    red\x1b[31m text
    """
    line = " ".join(str(text).split())
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), line)


def title(abstract: Abstract) -> str:
    return printable(abstract.title) or "(no title)"


def details(abstract: Abstract) -> str:
    """Such as `2020; Randomized Controlled Trial`. That it is an article goes without saying."""
    document = abstract.document
    kinds = (each for each in document.publication_types if not _PLAIN_TYPE.match(each))
    return printable("; ".join(filter(None, (str(document.year or ""), *kinds))))


def percent(probability: float) -> str:
    """Never 0% or 100%, which no model can promise."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def summary(result: Result) -> str:
    """Such as `3 abstracts read: 2 support, 1 contradicts.`"""
    labels = [each.label for each in result.evidence]
    sides = [
        f"{count} {label.lower()}{'s' * (count == 1)}"
        for label in ("SUPPORT", "CONTRADICT")
        if (count := labels.count(label))
    ]
    if not (read := result.abstracts_read):
        return f"0 abstracts read: none {'looked relevant' if result.closest else 'was found'}."
    text = f"{read} abstract{'s' * (read > 1)} read: {', '.join(sides) or 'no evidence found'}."
    if retracted := len(result.retracted_evidence):
        text += f" {retracted} retracted paper{'s' * (retracted > 1)} not counted."
    if more := result.abstracts_over_limit:
        text += f" {more} more looked relevant; raise top-k to read further."
    return text
