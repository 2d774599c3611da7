"""Checks a text that a user wants read."""

from jaxverify.errors import UserError


def check_words(name: str, text: str, *, most_characters: int) -> None:
    """Quick, whatever the length, so that it can come before the tokenizer."""
    if len(text) > most_characters:
        raise UserError(f"the {name} has {len(text)} characters; the limit is {most_characters}")
    if not any(map(str.isalnum, text)):
        raise UserError(f"the {name} is empty: it has no words")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UserError(f"the {name} is not valid UTF-8 text") from None
