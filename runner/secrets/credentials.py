"""Find the credentials in a URL or a header."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from urllib.parse import unquote

from runner.secrets.names import MIN_LENGTH, could_be_token, is_secret_name

USERINFO = re.compile(r"(?<=://)([^/?#]*)@")
_HEADER = re.compile(
    r"authorization|cookie|token|secret|passw|(api|access|functions|subscription)[-_]?key|(^|[-_])auth($|[-_])",
    re.IGNORECASE,
)


def is_credential(header: str) -> bool:
    """Whether the header must not be sent to another server. It need not be a secret: it may be a user name."""
    return _HEADER.search(header) is not None


def in_url(url: str) -> list[str]:
    found = USERINFO.search(url)
    return _worth_masking([*_of_login(found[1]), *_of_login(unquote(found[1]))]) if found else []


def in_database_url(url: str) -> list[str]:
    """Its passwords. Unlike the name in a web address, a database's user is no token."""
    login = USERINFO.search(url)
    user, _, password = login[1].partition(":") if login else ("", "", "")
    found = [password if password != user else "", *re.findall(r"[?&](?:ssl)?password=([^&]*)", url)]
    return _worth_masking([*found, *map(unquote, found)])


def in_header(name: str, value: str) -> list[str]:
    if not is_secret_name(name):
        return []
    scheme, _, token = value.strip().partition(" ")
    if not name.lower().endswith("authorization") or not token:
        return [] if scheme.lower() in ("basic", "bearer") and not token else _worth_masking([value])
    found = [token]
    if scheme.lower() == "basic":
        with suppress(ValueError):
            found += _of_login(b64decode(token).decode())
    return _worth_masking(found)


def _of_login(login: str) -> list[str]:
    """A user's name is no secret, even where it is the password too. An API key often stands in its place."""
    user, colon, password = login.partition(":")
    found = [password] if password and password != user else []
    found += [user] if could_be_token(user) or (colon and not password) else []
    basic = b64encode(f"{user}:{password}".encode(errors="replace")).decode()
    return [login, *found, basic] if found else []


def _worth_masking(texts: list[str]) -> list[str]:
    return [text for text in texts if len(text.strip()) >= MIN_LENGTH]
