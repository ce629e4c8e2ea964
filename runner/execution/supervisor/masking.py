"""Hide secrets in output that comes in chunks. `masks` are the byte strings to hide.

Its imports are inside its functions, since they would slow the start of every supervisor.
"""

from .protocol import notice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

HIDDEN = b"***"
_HEAD = 8  # the bytes of a mask that are searched for, before the rest is compared
_MAX_HELD = 4 * 1024 * 1024
# A command as `set -x` prints it, with any line breaks within its quotes.
_TRACE = rb"(?m)^\++ (?:[^'\\\n]++|\\.|\$?'[^']*+'|')*+\n?"
# dash does not quote, so nothing tells where a value of several lines ends.
_UNQUOTED_LINES = rb"(?m)^\++ \w+=(?!\$?').*\n[^+]"
MIN_LENGTH = 4  # A shorter part of a secret, such as a line with one brace, gives nothing away and occurs everywhere.
_MIN_DIGITS = 6  # A shorter number beside a token is a port, a count or a lifetime.


class Masker:
    """For one stream. It holds back only an end that could be the start of a secret."""

    __slots__ = ("_covered", "_held", "_masks")

    def __init__(self, masks: "Sequence[bytes]") -> None:
        self._masks = masks
        self._held = b""
        self._covered = 0  # held bytes that belong to a secret which has been hidden already

    def feed(self, data: bytes, last: bool = False) -> bytes:
        data = self._held + data
        cut = len(data) if last else _undecided(data, self._masks)
        shown: list[bytes] = []
        position = self._covered
        for start, end in _spans(data, self._masks):
            if start >= cut:
                break
            if start >= position:
                shown += data[position : start + (data[start] in b"/=")], HIDDEN  # A URL keeps its separators.
            position = max(position, end)
        shown.append(data[position:cut])
        self._held, self._covered = data[cut:], max(0, position - cut)
        return b"".join(shown)


class HeldOutput:
    """What a task with a secret output prints, held back until the secret is known and can be masked."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > 2 * _MAX_HELD:  # Whole lines go, so that no half of a secret stays.
            cut = self._data.find(b"\n", -_MAX_HELD) + 1 or len(self._data)
            self._dropped += cut
            del self._data[:cut]

    def release(self, masks: tuple[bytes, ...], succeeded: bool) -> bytes:
        import re

        data, traced = (bytes(self._data), 0) if succeeded else re.subn(_TRACE, b"", self._data)
        if traced and re.search(_UNQUOTED_LINES, self._data):
            data = b""
        before = notice(f"{self._dropped:,} bytes of output are left out here") if self._dropped else b""
        after = notice("traced commands are left out, since they may hold the secret") if traced else b""
        return before + Masker(masks).feed(data, last=True) + after


def masks_of(output: bytes) -> set[bytes]:
    return {form for _, text in fields_of(output.decode(errors="surrogateescape")) for form in forms_of(text)}


def hide(text: str, masks: "Sequence[bytes]") -> str:
    if not masks:
        return text
    return Masker(masks).feed(text.encode(errors="backslashreplace"), last=True).decode(errors="replace")


def find_secret(output: bytes, masks: "Collection[bytes]") -> bytes | None:
    return next((mask for text in {output, _unescaped(output)} for mask in masks if mask in text), None)


def _unescaped(output: bytes) -> bytes:
    """Some writers of JSON spell `&` or `+` as \\u0026 or \\u002B, and reading their output undoes that."""
    first, *pieces = output.split(b"\\u00")
    for index, piece in enumerate(pieces):
        if len(piece) >= 2 and not piece[:2].strip(b"0123456789abcdefABCDEF"):
            pieces[index] = chr(int(piece[:2], 16)).encode() + piece[2:]
    return b"".join([first, *pieces])


def _spans(data: bytes, masks: "Sequence[bytes]") -> list[tuple[int, int]]:
    """Overlapping ones too: hiding one secret must not leave the rest of another."""
    spans = []
    for mask in masks:
        start = data.find(mask)
        while start >= 0:
            spans.append((start, start + len(mask)))
            start = data.find(mask, start + 1)
    return sorted(spans)


def _undecided(data: bytes, masks: "Sequence[bytes]") -> int:
    """Where the longest end begins that more data could make into a secret."""
    cut = size = len(data)
    view = memoryview(data)
    for mask in masks:
        start = max(0, size - len(mask) + 1)
        while start < cut:
            whole_head = start <= size - _HEAD
            found = data.find(mask[: _HEAD if whole_head else 1], start)
            if found < 0:
                start = size - _HEAD + 1 if whole_head else size
            elif mask.startswith(view[found:]):
                cut = start = min(cut, found)
            else:
                start = found + 1
    return cut


def forms_of(value: str) -> frozenset[bytes]:
    """The forms in which a program may print a secret."""
    import json
    from urllib.parse import quote, quote_plus

    lines = [line for line in map(str.strip, value.splitlines()) if len(line) >= MIN_LENGTH]
    forms: set[bytes] = set()
    for text in {value.strip(), *lines} - {""}:
        raw = _encoded(text)
        escaped = {json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        escaped |= {each.replace("/", "\\/") for each in escaped}
        twice = {json.dumps(each, ensure_ascii=False)[1:-1] for each in escaped}  # JSON in a function's text result
        traced = text.replace("'", "'\\''")  # by `set -x`
        forms.update(map(_encoded, {text, traced, repr(text)[1:-1], quote(raw), quote(raw, ""), quote_plus(raw)}))
        forms.update(map(_encoded, escaped | twice))
    return frozenset(forms)


def fields_of(output: object) -> list[tuple[str, str]]:
    """The texts within a secret output, each with its key. The output may be JSON data, or text that spells some."""
    import json
    from contextlib import suppress

    texts, parts = [], [("", output)]
    for key, part in parts:
        if isinstance(part, dict | list):
            parts += part.items() if isinstance(part, dict) else ((key, item) for item in part)
        elif isinstance(part, str) and (part is output or len(part) >= MIN_LENGTH):
            texts.append((key, part))
            if part.lstrip().startswith(("{", "[", '"')):
                with suppress(ValueError, RecursionError):
                    parts.append((key, json.loads(part)))
        elif isinstance(part, int) and len(str(part)) >= _MIN_DIGITS:
            texts.append((key, str(part)))
    return texts


def _encoded(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:  # half of a character, which JSON allows
        return text.encode(errors="backslashreplace")
