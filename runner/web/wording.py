"""Errors that the commands share, with the API's fields in place of their flags."""

import re

_REWORDINGS = (
    (r"as in -p (\S+)=VALUE", r'as in {"params": {"\1": VALUE}}'),
    (r"with --all\b", 'with {"all": true}'),
    (r"^--from TASK\b", '{"from": TASK}'),
    (r"`flowrun run --slot`", "a run with a `slot`"),
    (r"`flowrun run (\S+)`(?=, or just the task)", r'{"job": "\1"}'),
    (r"`-t ([^`]+)`", r'{"tasks": ["\1"]}'),
    (r"(?<!\S)--(from|to|for|at|slot|tz|latest|rerun|force|attempt)\b(?![-=])", r"`\1`"),
    (r"(?<=`for`, or )(one|a single) file$", "one workflow with `name`"),
)


def in_api_words(text: str) -> str:
    for pattern, words in _REWORDINGS:
        text = re.sub(pattern, words, text)
    return text
