"""What the state keeps in place of a secret that is written in a file: enough to find it in that file again.

The form is part of the stored format.
"""

import re
from hashlib import blake2b

PREFIX = "flowrun-secret-"
# Letters, digits and dashes, so that it means the same in a URL, in JSON and in a condition.
PATTERN = PREFIX + r"(\d+)-[0-9a-f]{10}"


def placeholder(value: str) -> str:
    return f"{PREFIX}{len(value)}-{blake2b(value.encode(errors='surrogatepass'), digest_size=5).hexdigest()}"


def has_placeholder(text: str) -> bool:
    return PREFIX in text and re.search(PATTERN, text) is not None


def search(text: str, wanted: str) -> str | None:
    """The value that a placeholder stands for, if it is anywhere in the text. That need not be valid YAML."""
    length = int(wanted.removeprefix(PREFIX).partition("-")[0])
    ends = (found.start() for found in re.finditer(r"[^A-Za-z0-9]|\Z", text))
    candidates = (text[end - length : end] for end in ends if end >= length)
    return next((value for value in candidates if placeholder(value) == wanted), None)
