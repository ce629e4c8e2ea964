"""Read the text of `shell` as a program and its arguments."""

import shlex

from runner.model.shells import MAX_SPLIT_TEXT, complete_shell
from runner.timing import RuleError


def read_shell(text: str) -> list[str]:
    if len(text) > MAX_SPLIT_TEXT:
        raise RuleError("'shell' is too long to split into words", "write it as a list such as [bash, -c]")
    try:
        words = shlex.split(text)
    except ValueError as error:
        hint = "close the quote, or write a list such as [bash, -c]"
        raise RuleError(f"cannot split 'shell' into words: {str(error).lower()}", hint) from None
    return complete_shell(words)
