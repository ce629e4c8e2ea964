"""Machines that share a database may each have the project in another folder.

So a stored definition marks where its project's root ends, as rsync does: `/srv/workflows/./sub/etl.yaml`.
"""

import os

from runner.model.definitions import Workflow

_ROOT_ENDS = "/./"


def marked(workflow: Workflow, root: str) -> Workflow:
    if not is_inside(workflow.file, root):
        return workflow
    return workflow._replace(file=root + _ROOT_ENDS + os.path.relpath(workflow.file, root))


def in_local_checkout(workflow: Workflow, root: str) -> Workflow:
    """Only if `root` has its file: a command may be given in any folder, and tasks must not run in a wrong one."""
    its_root, mark, within = workflow.file.rpartition(_ROOT_ENDS)
    if not mark:
        return workflow
    own = os.path.join(root, within)
    return workflow._replace(file=own if root and os.path.isfile(own) else os.path.join(its_root, within))


def is_inside(file: str, root: str) -> bool:
    return bool(root) and file.startswith(os.path.join(root, ""))
