"""The token that signs in to a state's web page."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from typing import NamedTuple

from runner.model.errors import FlowrunError
from runner.operations.project.state_folder import prepare
from runner.operations.project.workspace import Workspace

VARIABLE = "FLOWRUN_TOKEN"
_USABLE = re.compile(r"[!-~]+")


class Token(NamedTuple):
    value: str
    is_given: bool  # by the environment, and so never printed


def given_token() -> Token | None:
    if not (value := os.environ.get(VARIABLE, "").strip()):
        return None
    if not _USABLE.fullmatch(value):
        raise FlowrunError(f"${VARIABLE} cannot be sent in a header", "use printable ASCII without spaces")
    return Token(value, True)


def find_token(workspace: Workspace) -> Token:
    prepare(workspace.layout, workspace.root)
    if token := given_token():
        return token
    path = os.path.join(workspace.state_dir, "token")
    if not os.path.exists(path):
        # Linked into place, so that two servers that start together agree, and neither reads half of it.
        with tempfile.NamedTemporaryFile("w", dir=workspace.state_dir) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    os.chmod(path, 0o600)
    with open(path, encoding="ascii", errors="replace") as file:
        value = file.read().strip()
    if not _USABLE.fullmatch(value):
        raise FlowrunError(f"{path} does not hold a token", "delete it, and a new one is made")
    return Token(value, False)
