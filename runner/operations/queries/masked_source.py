"""A workflow's file as it may be shown: without notify URLs, credentials, `env` values and secrets."""

from runner.loading.discovery import read_file
from runner.loading.yaml_tree.private_text import private_spans
from runner.loading.yaml_tree.source import split_lines
from runner.model.errors import NotFoundError
from runner.operations.queries.live_project import NamedWorkspace
from runner.operations.views.web_types import SourceView
from runner.secrets.redactor import merged, replace

MAX_CHARACTERS = 2**20


def source(workspace: NamedWorkspace, name: str) -> SourceView:
    file = workspace.workflow_or_blank(name).file
    try:
        whole = "\n".join(split_lines(read_file(file)))
    except OSError as error:
        raise NotFoundError(f"cannot read {workspace.relative(file)}: {error.strerror}") from None
    # A little more than is shown, so that the cut falls inside no secret.
    text = whole[: 2 * MAX_CHARACTERS]
    spans = [*private_spans(text), *workspace.secrets.redactor().find_shown(text, kind="written")]
    shown = replace(text, merged(spans))
    truncated = len(shown) > MAX_CHARACTERS or len(text) < len(whole)
    return {"file": workspace.relative(file), "text": shown[:MAX_CHARACTERS], "truncated": truncated}
