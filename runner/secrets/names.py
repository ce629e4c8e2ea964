"""Tell from a name, or from a value's own shape, whether the value is a secret."""

import re
from functools import lru_cache

MIN_LENGTH = 4  # Anything shorter, such as a line with one brace, gives nothing away and occurs everywhere.

_PASSWORDS = ("password", "passwd", "passphrase")
_ENDINGS = ("secret", "token", "apikey", "authorization", "cookie")
_WORDS = frozenset(["pw", "pwd", "pat", "auth", "credential", "credentials", "creds", "signature"])
_QUALIFIERS = frozenset("b base dev live local new old prod production stage staging test value".split())  # noqa: SIM905
_ORDINALS = frozenset(["first", "second", "third", "last", "final", "single", "multi", "one", "two"])
_HINTS = frozenset(["key", "secret", "sig", "token"])
_KINDS_OF_KEY = frozenset(
    "access account api app auth client encryption functions licence license master private secret signing "  # noqa: SIM905
    "subscription".split()
)
# As the last word, these say that the value only describes a secret: X-Auth-User, TOKEN_URL, PASSWORD_FILE.
_ABOUT_A_SECRET = frozenset(
    "age algorithm arn cmd command count database days dir domain email enabled endpoint env expires expiry field file "  # noqa: SIM905
    "format header host id kind length lifetime limit login method mode name path policy port prefix project provider "
    "rate ref region role scheme scope server size source stdin store through timeout ttl type uri url user username "
    "var version".split()
)
_NO_SECRET = (
    r"(?i:true|false|none|null|basic|bearer|token)|VALUE|PASSWORD|\*+"
    r"|(?:~|\.{0,2})/[a-z0-9_./-]*|[\w./-]+\.(?:json|pem|key|p12|txt|ya?ml|env|ini|conf|toml)"
    r"|--[a-z][a-z-]*(?:=.*)?|\$[{(].*|\$[A-Z_][A-Z0-9_]*"
)


@lru_cache(maxsize=4096)
def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[:200])]


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Of a variable, a parameter, a header, an option or a key in data."""
    words = _words(name)
    if not words or only_describes(name) or name == "PWD":
        return False
    if any(word.endswith(_PASSWORDS) for word in words):
        return True
    *before, last = [word for word in words if word not in _QUALIFIERS] or words
    if last in ("key", "pass"):
        return not _KINDS_OF_KEY.isdisjoint(before[-1:]) if last == "key" else _ORDINALS.isdisjoint(before)
    return last in _WORDS or last.endswith(_ENDINGS)


def only_describes(name: str) -> bool:
    """Whether it names what goes with a secret, such as its user or its host."""
    return not _ABOUT_A_SECRET.isdisjoint(_words(name)[-1:])


def is_named_secret(name: str, value: str) -> bool:
    """Under a name such as `key` or `SECRET_BUCKET`, which may mean anything, the value must look random."""
    if is_secret_name(name):
        return could_be_secret(value)
    return not only_describes(name) and not _HINTS.isdisjoint(_words(name)) and is_token(value)


def could_be_secret(value: str) -> bool:
    """Not a switch, the path of a file or a reference to a variable."""
    return len(value) >= MIN_LENGTH and not re.fullmatch(_NO_SECRET, value, re.DOTALL)


def could_be_token(text: str) -> bool:
    """Long, and not just words. So is many a name, such as `quarterly-sales-2024`."""
    if len(text) < 16 or not re.fullmatch(r"[\w:+=~%-]+", text, re.ASCII) or re.search(r"\d{4}-\d\d-\d\d", text):
        return False
    return bool(re.search(r"\d", text) and re.search("[A-Za-z]", text)) or sum(map(str.isupper, text)) > len(text) // 4


def is_token(text: str) -> bool:
    """Random-looking, as the end of a chat webhook's URL is: it often changes between digits, capitals and letters."""
    changes = re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z](?![a-z]{2}))", text[:200])
    return len(changes) >= 4 and could_be_token(text)


def is_distinctive(value: str) -> bool:
    """Whether it can be hidden wherever it occurs. A password such as `postgres` is an ordinary word too."""
    return len(value) >= 12 or (len(value) >= 6 and not re.fullmatch(r"[A-Za-z_. -]+|[\d.]+", value))
