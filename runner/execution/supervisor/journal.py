"""The file from which each attempt's result can be read after its supervisor has gone.

It is never synced: it has to survive the death of processes, and after a restart of the machine the absence of a
record is not trusted. Its first byte says whether it is complete; records follow, each with a length and a checksum.
"""

import marshal
import os
from binascii import crc32

from .processes import boot_id, pid_namespace
from .protocol import ENDED, MARSHAL_VERSION, VERSION, Message

# Records, beside the ENDED report. The last one about an attempt holds.
BEGAN = "began"  # attempt; written before the process is made
SPAWNED = "spawned"  # attempt, pid, a moment just after its birth

_COMPLETE, _INCOMPLETE = b"+", b"-"
_SLACK = 256 * 1024
_OUTPUT = 6  # its index in an ENDED report


def blank() -> bytes:
    """A journal that says: on this boot of this machine, nothing has begun."""
    return _COMPLETE + _encode((VERSION, boot_id(), pid_namespace()))


class Journal:
    def __init__(self, path: str, descriptor: int) -> None:
        self.latest: dict[str, Message] = {}  # by attempt, until its end has been committed
        self.secret: set[str] = set()  # attempts whose output holds a secret
        self.complete = True
        self._path = path
        self._descriptor = descriptor
        self._size = os.fstat(descriptor).st_size
        self._compact_at = _SLACK

    def add(self, record: Message) -> None:
        self.latest[record[1]] = record
        data = _encode(record)
        try:
            written = os.pwrite(self._descriptor, data, self._size)
        except OSError:
            written = 0
        if written == len(data):
            self._size += written
        elif self.complete:
            self._mark_incomplete()
        if self._size > self._compact_at:
            self.rewrite()

    def forget(self, attempt: str) -> None:
        self.latest.pop(attempt, None)
        if attempt in self.secret:
            self.secret.remove(attempt)
            erase_outputs(self._path, {attempt})

    def rewrite(self) -> None:
        """Replace the file with one that holds only what is still needed. If the disk is full, the old one stays."""
        data = blank() + b"".join(map(_encode, self.latest.values()))
        self._compact_at = self._size + _SLACK
        draft = self._path + ".new"
        try:
            with open(draft, "wb") as file:
                file.write(data)
            descriptor = os.open(draft, os.O_WRONLY)
        except OSError:
            return
        try:
            os.replace(draft, self._path)
        except OSError:
            os.close(descriptor)
            return
        os.close(self._descriptor)
        self._descriptor, self._size, self.complete = descriptor, len(data), True
        self._compact_at = 2 * len(data) + _SLACK

    def _mark_incomplete(self) -> None:
        self.complete = False
        try:
            os.pwrite(self._descriptor, _INCOMPLETE, 0)
        except OSError:  # A full copy-on-write file system refuses even that.
            os.ftruncate(self._descriptor, 0)


class JournalContents:
    """What the journal of a dead supervisor says."""

    def __init__(self, path: str) -> None:
        self.latest: dict[str, Message] = {}
        self.rebooted = False
        self.complete = False  # an attempt with no record certainly never began
        self.pids_apply = False  # its pids mean the same processes here
        try:
            with open(path, "rb") as file:
                data = file.read()
        except OSError:
            return
        bodies, whole = _bodies(data)
        records = [marshal.loads(body) for _, body in bodies]
        if not records or records[0][0] != VERSION:
            return
        _, boot, namespace = records[0]
        self.latest = {record[1]: record for record in records[1:]}
        same_boot = bool(boot) and boot == boot_id()
        self.rebooted = bool(boot) and not same_boot
        self.complete = same_boot and whole and data.startswith(_COMPLETE)
        self.pids_apply = same_boot and namespace == pid_namespace()


def erase_outputs(path: str, attempts: set[str]) -> None:
    """Overwrite them where they lie, which needs no free disk space."""
    try:
        with open(path, "r+b") as file:
            for position, body in _bodies(file.read())[0]:
                record = marshal.loads(body)
                if record[0] == ENDED and record[1] in attempts and (output := record[_OUTPUT]):
                    size = len(output).to_bytes(4, "little")  # as marshal writes it
                    before, _, after = body.rpartition(size + output)
                    os.pwrite(file.fileno(), _frame(before + size + bytes(len(output)) + after), position)
    except OSError:
        pass  # The file goes with its supervisor's others.


def _encode(record: Message) -> bytes:
    return _frame(marshal.dumps(record, MARSHAL_VERSION))


def _frame(body: bytes) -> bytes:
    return (len(body) << 32 | crc32(body)).to_bytes(8) + body


def _bodies(data: bytes) -> tuple[list[tuple[int, bytes]], bool]:
    """The records up to the first damaged one, each with its position, and whether that is all of them."""
    records: list[tuple[int, bytes]] = []
    position = 1
    while position < len(data):
        length, checksum = divmod(int.from_bytes(data[position : position + 8]), 1 << 32)
        position += 8 + length
        body = data[position - length : position]
        if not body or position > len(data) or crc32(body) != checksum:
            return records, False
        records.append((position - length - 8, body))
    return records, True
