"""What a task with a secret output prints, held back until the secret is known and can be masked."""

import re

from .logs import notice
from .masking import Masker
from .secret_forms import fields_of, forms_of

_LIMIT = 4 * 1024 * 1024
# A command as `set -x` prints it, with any line breaks within its quotes.
_TRACE = rb"(?m)^\++ (?:[^'\\\n]++|\\.|\$?'[^']*+'|')*+\n?"
# dash does not quote, so nothing tells where a value of several lines ends.
_UNQUOTED_LINES = rb"(?m)^\++ \w+=(?!\$?').*\n[^+]"


class HeldOutput:
    def __init__(self) -> None:
        self._data = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > 2 * _LIMIT:  # Whole lines go, so that no half of a secret stays.
            cut = self._data.find(b"\n", -_LIMIT) + 1 or len(self._data)
            self._dropped += cut
            del self._data[:cut]

    def release(self, masks: tuple[bytes, ...], succeeded: bool) -> bytes:
        data, traced = (bytes(self._data), 0) if succeeded else re.subn(_TRACE, b"", self._data)
        if traced and re.search(_UNQUOTED_LINES, self._data):
            data = b""
        before = notice(f"{self._dropped:,} bytes of output are left out here") if self._dropped else b""
        after = notice("traced commands are left out, since they may hold the secret") if traced else b""
        return before + Masker(masks).feed(data, last=True) + after


def masks_of(output: bytes) -> set[bytes]:
    return {form for _, text in fields_of(output.decode(errors="surrogateescape")) for form in forms_of(text)}
