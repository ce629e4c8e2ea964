"""Copy a project as it was at a git ref, reading only git's objects: the checkout and the index stay as they are."""

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runner.model.errors import FlowrunError
from runner.operations.project.workspace import SUFFIXES

LINK_MODE = b"120000"


class Blob(NamedTuple):
    path: str  # from the top of the repository
    id: bytes
    is_link: bool


def find_commit(root: str, ref: str) -> str:
    _git(root, "rev-parse", "--show-toplevel", hint=f"{root} must lie in a git checkout")
    hint = "give a branch, tag or commit, such as HEAD or origin/main; a shallow clone may need `git fetch`"
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    commit = _git(root, *verify, silent=f"git knows no commit '{ref}'", hint=hint).decode().strip()
    if not commit.isalnum():  # such as ^HEAD
        raise FlowrunError(f"--diff: '{ref}' is not one commit", hint)
    return commit


def copy_project(root: str, commit: str, destination: str) -> str:
    """The path of the copy, which does not exist if the project did not."""
    prefix = os.fsdecode(_git(root, "rev-parse", "--show-prefix").removesuffix(b"\n"))
    everything = list(_blobs(root, commit))
    blobs = [blob for blob in everything if blob.path.startswith(prefix)]
    if any(blob.is_link for blob in blobs):  # A link can lead anywhere in the repository.
        blobs = everything
    # Links come last, so that nothing is written through one.
    blobs = sorted((b for b in blobs if b.is_link or b.path.lower().endswith(SUFFIXES)), key=lambda b: b.is_link)
    try:
        for blob in blobs:
            os.makedirs(os.path.join(destination, os.path.dirname(blob.path)), exist_ok=True)
        for blob, content in zip(blobs, _contents(root, blobs), strict=True):
            path = os.path.join(destination, blob.path)
            if blob.is_link:
                os.symlink(content, path)
            else:
                with open(path, "xb") as file:
                    file.write(content)
    except OSError as error:
        raise FlowrunError(f"--diff: cannot copy the project as it was at {commit[:7]}: {error.strerror}") from error
    return os.path.normpath(os.path.join(destination, prefix))


def _blobs(root: str, commit: str) -> Iterator[Blob]:
    for entry in filter(None, _git(root, "ls-tree", "-r", "-z", "--full-tree", commit).split(b"\0")):
        about, _, path = entry.partition(b"\t")
        mode, kind, blob = about.split()
        if kind == b"blob" and {b"", b".", b".."}.isdisjoint(path.split(b"/")):
            yield Blob(os.fsdecode(path), blob, mode == LINK_MODE)


def _contents(root: str, blobs: Sequence[Blob]) -> Iterator[bytes]:
    stream = io.BytesIO(_git(root, "cat-file", "--batch", feed=b"".join(blob.id + b"\n" for blob in blobs)))
    for blob in blobs:
        if not (size := stream.readline().split()[-1]).isdigit():
            raise FlowrunError(f"--diff: git does not have the contents of {blob.path}", "try `git fetch`")
        yield stream.read(int(size) + 1)[:-1]


def _git(folder: str, *arguments: str, feed: bytes = b"", silent: str = "git failed", hint: str = "") -> bytes:
    # A hook is given these for the top of the checkout, and they mislead git in any other folder.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=env, input=feed, capture_output=True, check=False)
    except OSError as error:
        raise FlowrunError(f"--diff: cannot run git: {error.strerror}", "install git, or put it on PATH") from error
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise FlowrunError(f"--diff: {complaint or silent}", hint)
    return done.stdout
