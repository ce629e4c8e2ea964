"""Read the text of `shell` as a program and its arguments."""

import os
import re
import shlex

from runner.loading.limits import MAX_SPLIT_TEXT
from runner.timing import RuleError

_TAKES_DASH_C = re.compile(r"(?:a|ba|da|k|mk|z|c|tc|fi)?sh|(?:python|pypy)[0-9.]*")


def read_shell(text: str) -> list[str]:
    if len(text) > MAX_SPLIT_TEXT:
        raise RuleError("'shell' is too long to split into words", "write it as a list such as [bash, -c]")
    try:
        words = shlex.split(text)
    except ValueError as error:
        hint = "close the quote, or write a list such as [bash, -c]"
        raise RuleError(f"cannot split 'shell' into words: {str(error).lower()}", hint) from None
    names = [os.path.basename(word) for word in words]
    is_bare = len(names) == 1 or (len(names) == 2 and names[0] == "env")
    return [*words, "-c"] if is_bare and _TAKES_DASH_C.fullmatch(names[-1]) else words
