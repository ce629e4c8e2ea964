"""The one gate for secrets: `hide` for all that is shown or sent, and `seal` for what is stored and read back."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any, TypeVar, cast

from runner.secrets.data import Kind, texts_in, transform
from runner.secrets.names import MIN_LENGTH, is_distinctive, is_secret_name
from runner.secrets.patterns import Span, find_address, find_possible_tokens, find_private_url_parts, find_secrets

PLACEHOLDER_PREFIX = "flowrun-secret-"
# Part of the stored format. Letters, digits and dashes, so that it means the same in a URL, in JSON and in a condition.
PLACEHOLDER_PATTERN = PLACEHOLDER_PREFIX + r"(\d+)-[0-9a-f]{10}"
Data = TypeVar("Data")

HIDDEN = "***"
_MAX_SEARCHED_IN_TURN = 64  # values; above that an index is faster
_MAX_CACHED_LENGTH = 4096


class Redactor:
    """Knows a project's secrets by value, and recognises others by their form or by the name that they stand under."""

    def __init__(
        self,
        declared: Mapping[str, str] = {},
        written: Collection[str] = (),
        in_code: Collection[str] = (),
        names: Mapping[str, str] = {},
    ) -> None:
        self.declared = declared  # each value with what it is, such as "the secret API_KEY of etl.yaml"
        self.names = names  # the variables that are declared as secrets, each with the file that says so
        self._written = written  # found in workflow files, from where they can be read again
        self._known = {value for value in (*declared, *written, *in_code) if len(value) >= MIN_LENGTH}
        self._distinctive = list(filter(is_distinctive, self._known))
        self._words = [value for value in declared if len(value) >= MIN_LENGTH and not is_distinctive(value)]
        self._cached_hide = lru_cache(maxsize=8192)(self._hide)
        self._cached_seal = lru_cache(maxsize=256)(self._seal)

    def hide(self, data: Data, kind: Kind = "message") -> Data:
        """Text, or any plain data, with `***` for each secret."""
        return cast(Data, transform(data, self._hide_value, kind=kind))

    def hide_text(self, text: str, name: str = "", kind: Kind = "message") -> str:
        shown = (self._cached_hide if len(text) <= _MAX_CACHED_LENGTH else self._hide)(text, name, kind)
        return text if shown is None else shown

    def seal(self, data: Data, key: str = "", *, is_from_file: bool = False) -> Data:
        """With a placeholder for each secret that can be read from a file again. `key` is the field that holds it.

        With `is_from_file` that is every known secret, since the data itself was read from a file.
        """
        if not (self._known if is_from_file else self._written):
            return data

        def change(value: Any, name: str, kind: Kind) -> Any:
            return (isinstance(value, str) and self._cached_seal(value, name, kind, is_from_file)) or value

        return cast(Data, transform({key: data}, change)[key])

    def seal_json(self, text: str, key: str) -> str:
        """JSON text, as it was unless it holds such a secret."""
        if not self._written or not self.may_be_in(text):
            return text
        data = json.loads(text)
        return text if (sealed := self.seal(data, key)) is data else json.dumps(sealed)

    def may_be_in(self, json_text: str) -> bool:
        """Whether it may hold a secret that is known by value. This quick test saves searching most data."""
        return len(self._known) > _MAX_SEARCHED_IN_TURN or any(value in json_text for value in self._in_json)

    def find(self, text: str, name: str = "", kind: Kind = "message") -> list[Span]:
        """Where the secrets are. These may overlap."""
        spans = list(_occurrences(text, self._candidates(text))) if self._distinctive else []
        if kind != "result":  # Programs rely on results, and what merely looks like a secret may be a page token.
            spans += find_secrets(text, name, is_declared=name in self.names)
        if kind == "address":
            spans += find_address(text)
        return spans

    def find_shown(self, text: str, name: str = "", kind: Kind = "message") -> list[Span]:
        """What `hide` takes out, in order. In a definition that includes the private parts of URLs."""
        spans = self.find(text, name, kind)
        if kind != "result" and "://" in text:
            spans += [*find_possible_tokens(text), *(find_private_url_parts(text) if kind == "written" else ())]
        if kind == "written" and self._words:
            spans += _occurrences(text, self._words)
        if PLACEHOLDER_PREFIX in text:
            spans += (found.span() for found in re.finditer(PLACEHOLDER_PATTERN, text))
        return spans and merged(spans)

    def _hide_value(self, value: Any, name: str, kind: Kind) -> Any:
        if isinstance(value, str):
            return self.hide_text(value, name, kind)
        return HIDDEN if kind != "result" and is_secret_name(name) and len(str(value)) >= MIN_LENGTH else value

    def _hide(self, text: str, name: str, kind: Kind) -> str | None:
        return replace(text, spans) if (spans := self.find_shown(text, name, kind)) else None

    def _seal(self, text: str, name: str, kind: Kind, is_from_file: bool) -> str | None:
        sealable = self._known if is_from_file else self._written
        found = self.find(text, name, "message" if kind == "result" else kind)
        spans = [(start, end) for start, end in found if text[start:end] in sealable]
        return replace(text, _apart(spans), placeholder) if spans else None

    def _candidates(self, text: str) -> Iterable[str]:
        if len(self._distinctive) <= _MAX_SEARCHED_IN_TURN:
            return self._distinctive
        endings = {text[at : at + MIN_LENGTH] for at in range(len(text))}
        return (value for ending in endings & self._by_ending.keys() for value in self._by_ending[ending])

    @cached_property
    def _in_json(self) -> set[str]:
        return {*self._known, *(json.dumps(value)[1:-1] for value in self._known)}

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for value in self._distinctive:
            index[value[-MIN_LENGTH:]].append(value)
        return index


def secrets_in(data: Any, names: Collection[str]) -> list[str]:
    """The secrets that are written out in a definition. `names` are the variables that it declares as secrets."""
    find = Redactor(names=dict.fromkeys(names, "")).find
    found = (text[start:end] for text, key, kind in texts_in(data) for start, end in find(text, key, kind))
    return list(dict.fromkeys(found))


def hidden(secret: str) -> str:
    return (secret[0] if secret[0] in "/=" else "") + HIDDEN + "\n" * secret.count("\n")


def replace(text: str, spans: Iterable[Span], substitute: Callable[[str], str] = hidden) -> str:
    """`spans` are in order and do not overlap."""
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        pieces += text[position:start], substitute(text[start:end])
        position = end
    return "".join([*pieces, text[position:]]) if pieces else text


def merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(end, result[-1][1])
        else:
            result.append((start, end))
    return result


def _apart(spans: Iterable[Span]) -> Iterator[Span]:
    """Of those that overlap, the first and longest."""
    position = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            yield start, (position := end)


def _occurrences(text: str, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        start = text.find(value)
        while start >= 0:
            yield start, start + len(value)
            start = text.find(value, start + len(value))


class Gate:
    """A project's secrets, for the store. This base has no project: it knows them only by form, and seals none."""

    _redactor = Redactor()

    def redactor(self) -> Redactor:
        return self._redactor

    def unseal(self, text: str, file: Callable[[], str] | None = None, *, is_json: bool = True) -> str:
        """A placeholder stays if its secret is no longer there. `file` gives the workflow file to look in."""
        return text


def placeholder(value: str) -> str:
    """What the state keeps in place of a secret that is written in a file: enough to find it in that file again."""
    return (
        f"{PLACEHOLDER_PREFIX}{len(value)}-{blake2b(value.encode(errors='surrogatepass'), digest_size=5).hexdigest()}"
    )


def has_placeholder(text: str) -> bool:
    return PLACEHOLDER_PREFIX in text and re.search(PLACEHOLDER_PATTERN, text) is not None


def find_sealed(text: str, wanted: str) -> str | None:
    """The value that a placeholder stands for, if it is anywhere in the text. That need not be valid YAML."""
    length = int(wanted.removeprefix(PLACEHOLDER_PREFIX).partition("-")[0])
    ends = (found.start() for found in re.finditer(r"[^A-Za-z0-9]|\Z", text))
    candidates = (text[end - length : end] for end in ends if end >= length)
    return next((value for value in candidates if placeholder(value) == wanted), None)
