"""The file system under a state: its kind, its space, and a reserve file, since with no space even DELETE fails."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from runner.model.state_paths import Layout

FULL = 128 * 2**10
NEARLY_FULL = 2**20
RESERVE = 2 * 2**20
MOUNTS = "/proc/self/mountinfo"
NETWORKED = frozenset(
    ["nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "ceph", "lustre", "gpfs", "beegfs"]
    + [f"fuse.{name}" for name in ("sshfs", "glusterfs", "ceph-fuse", "s3fs", "gcsfuse", "rclone", "juicefs")]
)


class DiskSpace(NamedTuple):
    free: int
    capacity: int  # 0 where it is not known

    @property
    def is_full(self) -> bool:
        return self.free < min(FULL, self.capacity // 16)

    @property
    def is_nearly_full(self) -> bool:
        return self.free < min(NEARLY_FULL, self.capacity // 8)


def space(folder: str) -> DiskSpace:
    try:
        stats = os.statvfs(folder)
    except OSError:
        return DiskSpace(0, 0)
    blocks = stats.f_bavail if os.geteuid() else stats.f_bfree
    return DiskSpace(blocks * stats.f_frsize, stats.f_blocks * stats.f_frsize)


def file_size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0


def network_file_system(folder: str) -> str | None:
    """Its kind, if the folder is on one. Only Linux tells."""
    device = os.stat(folder).st_dev
    if os.major(device):  # a block device
        return None
    with suppress(OSError), open(MOUNTS, "rb") as mounts:
        for fields in map(bytes.split, mounts):
            if fields[2] == b"0:%d" % os.minor(device):
                kind = os.fsdecode(fields[fields.index(b"-") + 1])
                return kind if kind in NETWORKED else None
    return None


def keep_reserve(layout: Layout) -> None:
    """Restore the reserve file, if there is space to spare."""
    if (size := file_size(layout.reserve)) < RESERVE:
        free, capacity = space(layout.root)
        if size < (wanted := min(RESERVE, capacity // 8)) and free >= 3 * wanted:
            _fill_reserve(layout, wanted)


def release_reserve_if_full(layout: Layout) -> int:
    """Returns the bytes released."""
    if size := file_size(layout.reserve) if space(layout.root).is_nearly_full else 0:
        with suppress(FileNotFoundError):
            os.unlink(layout.reserve)
    return size


@contextmanager
def borrowing_reserve(layout: Layout) -> Iterator[None]:
    size = release_reserve_if_full(layout)
    try:
        yield
    finally:
        if size:
            _fill_reserve(layout, min(size, space(layout.root).free))


def _fill_reserve(layout: Layout, size: int) -> None:
    with suppress(OSError), open(os.open(layout.reserve, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        else:
            file.write(os.urandom(size))  # zeros might be compressed away
