"""The URLs in one `notify` address, as far as they can be read without Apprise."""

import re
from urllib.parse import urlsplit

_SCHEME = re.compile(r"([A-Za-z0-9][A-Za-z0-9+.-]{0,31})://")
_SEPARATORS = re.compile(r"[\s,;]+")


def split_urls(text: str) -> list[str]:
    """Each URL once. As for the `apprise` command, a comma, semicolon or space ends one only if another follows."""
    urls, start = [], 0
    for gap in _SEPARATORS.finditer(text):
        if gap.start() == 0 or gap.end() == len(text) or "\n" in gap[0] or _SCHEME.match(text, gap.end()):
            urls.append(text[start : gap.start()])
            start = gap.end()
    return list(dict.fromkeys(filter(None, [*urls, text[start:]])))


def scheme_of(url: str) -> str | None:
    found = _SCHEME.match(url)
    return found[1].lower() if found else None


def is_http(url: str) -> bool:
    return scheme_of(url) in ("http", "https")


def mistake_in(url: str) -> str | None:
    """What is wrong with its form, in words that quote none of it."""
    if scheme_of(url) is None:
        return "it does not begin with a scheme, such as https:// or slack://"
    if not is_http(url):
        return None
    try:
        parts = urlsplit(url)
        if not parts.hostname or parts.port == 0:
            return "it has no host and port to connect to"
    except ValueError:
        return "its host or port is not valid; in a password, write / ? # as %2F %3F %23"
    return "it has a space in its host or path" if re.search(r"\s", parts.hostname + parts.path) else None
