"""Find the secrets that a text gives away by its form: in URLs, headers, assignments and command options."""

import re
from collections.abc import Callable, Iterator

from runner.secrets.names import MIN_LENGTH, could_be_secret, could_be_token, is_named_secret, is_token

Span = tuple[int, int]

# None of the patterns below can match a text that has none of these.
_SIGNS = re.compile("://|pass|pw|secret|token|key|auth|cookie|cred|sig|pat\\b|bearer|curl|mysql|maria|docker login")
# The others are left as text, for `re` to compile on first use.
_TEMPLATE = r"\$\{\{[^{}\n]*}}"
_URL = r"(?<![A-Za-z0-9+])([A-Za-z][A-Za-z0-9+]{1,30})://([^\s'\"<>\\]+)"
_QUOTED = r"""'([^'\n]*)'|\\?"([^"\\\n]*)\\?\""""
_VALUE = rf"""(?:{_QUOTED}|([^\s'"`;|&()\[\]\\]++)(?![(\[]))"""
_NAMED = (
    rf"(?<![\w-])([\w-]++)={_VALUE}",  # PGPASSWORD=x, --token=x, ?key=x
    rf"(?<![\w-])--([\w-]++) ++(?!-){_VALUE}",
    rf"""(?<![\w-])([\w-]++)(?:\\?["']: ?| = )(?:{_QUOTED})""",  # JSON, and code
    r'"([\w-]++)": ?"((?:[^"\\\n]|\\.)*+)"',  # JSON with escapes
    r"""["']([\w-]++): *+([^"'\\\n]++)\\?["']""",  # curl -H
)
_UNNAMED = (
    r"\bBearer +(?=[\w.~+/=-]{12})([\w.~+/=-]+)",
    r"""\bcurl\b[^\n|;]{0,500}? (?:-u|--user)[ =]?["']?[^\s:'"]*:([^\s'"]+)""",
    rf"\b(?:mysql\w*|mariadb[\w-]*)\b[^\n|;]{{0,500}}? -p{_VALUE}",
    rf"\b(?:sshpass|docker login[^\n|;]{{0,500}}?) -p ?{_VALUE}",
)
_OPTIONS = {"-H": "header", "--header": "header", "-u": "login", "--user": "login"}  # before a word of a list
_AUTH_SCHEME = r"(?i)(?:basic|bearer|token|bot) +"
_PUBLIC_SCHEMES = ("http", "https", "file", "s3", "gs")


def has_signs(text: str) -> bool:
    return _SIGNS.search(text.lower()) is not None


def find_secrets(text: str, name: str = "", *, is_declared: bool = False) -> list[Span]:
    """`name` is the key under which the text stands. What a `${{ }}` gives is not written there, so it is left."""
    if not (name or is_declared or has_signs(text)):
        return []
    blanked = _without_templates(text)
    spans = list(_in_text(blanked.replace("\\\n", "  "))) if has_signs(text) else []
    if name in _OPTIONS and (found := re.fullmatch(r"([^\s:]*+): *+(.+)", blanked)):
        is_secret = is_named_secret(found[1], found[2]) if _OPTIONS[name] == "header" else not found[2].isdigit()
        spans += [(_after_scheme(text, found.start(2)), len(text))] if is_secret else []
    if is_declared or (name and is_named_secret(name, text.strip())):
        # One line at a time, since a file indents them and a program may print only one.
        spans += (line.span() for line in re.compile(r"\S(?:[^\n]*\S)?").finditer(blanked, _after_scheme(text, 0)))
    return [piece for span in spans for piece in _literal_pieces(blanked, span) if piece[1] - piece[0] >= MIN_LENGTH]


def find_address(url: str) -> list[Span]:
    """All of a notify URL is its secret."""
    blanked, start = _without_templates(url), re.match(r"(?:\w+://)?", url)
    pieces = _literal_pieces(blanked, (start.end() if start else 0, len(url)))
    return [(first, last) for first, last in pieces if last - first >= MIN_LENGTH]


def find_private_url_parts(text: str, *, with_paths: bool = False) -> Iterator[Span]:
    """What a definition never shows of a URL: its login, its query, and all of one that may be Apprise's."""
    blanked = _without_templates(text)
    for url in re.finditer(_URL, blanked) if "://" in text else ():
        start, end = url.start(2), url.start(2) + len(url[2].rstrip(",]})"))
        if url[1].lower() not in _PUBLIC_SCHEMES:
            yield from _literal_pieces(blanked, (start, end))
            continue
        login, path, query = _url_parts(blanked, start, end)
        for part in (login, query, *([path] if with_paths else [])):
            yield from _literal_pieces(blanked, part)
    if with_paths and (based := re.match(r"\0+(?:[^?]*\?|/)", blanked)):  # ${{ env.API }}/hooks/...
        parts = re.compile(r"[^/\0]+").finditer(blanked, based.end())
        yield from (part.span() for part in parts if "?" in based[0] or not re.fullmatch(r"[a-z]{1,12}|v\d", part[0]))


def find_possible_tokens(text: str) -> Iterator[Span]:
    """The parts of web URLs that may be secrets. They are hidden, but too doubtful to seal or to mask in logs."""
    for url in re.finditer(_URL, text) if "://" in text else ():
        if url[1].lower() in ("http", "https"):
            _, path, query = _url_parts(text, *url.span(2))
            yield from _tokens(text, path[0], query[1], could_be_token)


def find_literal_parts(text: str) -> Iterator[Span]:
    """All but its templates. One that quotes a text may hold a secret, and so does not count."""
    blanked = re.sub(r"\$\{\{[^{}'\"\n]*}}", lambda found: "\0" * len(found[0]), text)
    return _literal_pieces(blanked, (_after_scheme(text, 0) if "\0" in blanked else 0, len(text)))


def _in_text(text: str) -> Iterator[Span]:
    for url in re.finditer(_URL, text) if "://" in text else ():
        yield from _in_url(text, url[1].lower(), *url.span(2))
    for pattern in _NAMED:
        for found in re.finditer(pattern, text):
            start, end = found.span(found.lastindex or 0)
            start = _after_scheme(text, start)
            if is_named_secret(found[1], text[start:end]):
                yield start, end
    for pattern in _UNNAMED:
        for found in re.finditer(pattern, text):
            if could_be_secret(found[found.lastindex or 0]):
                yield found.span(found.lastindex or 0)


def _in_url(text: str, scheme: str, start: int, end: int) -> Iterator[Span]:
    login, path, query = _url_parts(text, start, end)
    user, colon, password = text[slice(*login)].partition(":")
    if colon and password != user and could_be_secret(password):
        yield login[1] - len(password), login[1]
    elif could_be_token(user):
        yield login[0], login[0] + len(user)
    if scheme in ("http", "https"):
        is_hook = "hook" in text[start : path[1]].lower()
        yield from _tokens(text, path[0], query[1], could_be_token if is_hook else is_token)


def _tokens(text: str, start: int, end: int, is_wanted: Callable[[str], bool]) -> Iterator[Span]:
    for part in re.compile(r"[^/?#&=,)\]}]+").finditer(text, start, end):
        if is_wanted(part[0]) and text[part.end() : part.end() + 1] != "=":
            # With the `/` or `=` before it, since it may be an id that is no secret where it stands alone.
            yield part.start() - 1, part.end()


def _url_parts(text: str, start: int, end: int) -> tuple[Span, Span, Span]:
    """The login, path and query after `://`. People write `/`, `?` and `#` in a password without encoding them."""
    login = re.compile(r"(?:[^/?#]*|[^/?#:]*:(?!\d*[/?#])[^@]*)@").match(text, start, end)
    host = login.end() if login else start
    found = re.compile(r"[^/?#]*/?([^?#]*)[?#]?(.*)").match(text, host, end)
    assert found
    return (start, max(start, host - 1)), found.span(1), found.span(2)


def _after_scheme(text: str, start: int) -> int:
    scheme = re.compile(_AUTH_SCHEME).match(text, start)
    return scheme.end() if scheme else start


def _without_templates(text: str) -> str:
    return re.sub(_TEMPLATE, lambda found: "\0" * len(found[0]), text) if "${{" in text else text


def _literal_pieces(blanked: str, span: Span) -> Iterator[Span]:
    return (piece.span() for piece in re.compile(r"[^\0]+").finditer(blanked, *span))
