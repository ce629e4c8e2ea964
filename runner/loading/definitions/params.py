"""Read a workflow's parameters, and check the values that its own rules and other workflows give them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import Param, Workflow
from runner.model.errors import FlowrunError
from runner.model.params import conform, missing_params, resolve_param
from runner.model.text import quote

# A parameter becomes an environment variable, and these decide what code a task runs or where it connects.
_RESERVED = (
    "PATH|ENV|IFS|HOME|SHELL|SHELLOPTS|BASHOPTS|CDPATH|GLOBIGNORE|PS4|PROMPT_COMMAND|ZDOTDIR|GCONV_PATH|GLIBC_TUNABLES"
    "|NODE_OPTIONS|NODE_PATH|PERL5OPT|PERL5LIB|PERLLIB|RUBYOPT|RUBYLIB|CLASSPATH|_?JAVA(_TOOL)?_OPTIONS"
    "|GIT_SSH(_COMMAND)?|SSL_CERT_(FILE|DIR)|(?i:(https?|all)_proxy)|(BASH_|LD_|DYLD_|PYTHON|FLOWRUN_).*"
)


def read_params(written: Mapping[str, Any], secrets: set[str], document: Document) -> dict[str, Param]:
    params = {}
    for name, keys in written.items():
        path = ("params", name)
        if name in secrets or re.fullmatch(_RESERVED, name):
            reason = "is a secret, and parameters are stored" if name in secrets else "changes how programs run"
            message = f"{quote(name)} cannot be a parameter: that environment variable {reason}"
            document.error(path, message, "choose another name", key=True)
        if isinstance(keys, dict):
            params[name] = _declared(name, keys, document)
        else:
            params[name] = _with_default(name, Param(default=keys, required=keys is None), document)
    return params


def _declared(name: str, keys: Mapping[str, Any], document: Document) -> Param:
    path = ("params", name)
    param = Param(**keys, required="default" not in document.node(path).value)
    param = param._replace(enum=_choices(param, path, document), pattern=_pattern(param, path, document))
    for bound in filter(keys.__contains__, ("minimum", "maximum")):
        if param.type in ("string", "boolean", "date"):
            message = f"{bound!r} is for numbers, and this is a {param.type}"
            document.error((*path, bound), message, "change the 'type', or use 'pattern' or 'enum'", key=True)
            return param
    if param.minimum is not None and param.maximum is not None and param.minimum > param.maximum:
        document.error((*path, "maximum"), "'maximum' is less than 'minimum', so no value fits", "swap them")
        return param
    default = _as_written(param, param.default, (*path, "default"), document)
    return _with_default(name, param._replace(default=default), document)


def _with_default(name: str, param: Param, document: Document) -> Param:
    # Here and not in `conform`, so that a stored definition still accepts the same values.
    if param.type is None and isinstance(param.default, list):
        param = param._replace(type="list")
    elif param.type is None and all(isinstance(each, bool) for each in (param.default, *param.enum)):
        param = param._replace(type="boolean")
    try:
        return param if param.required else param._replace(default=conform(param, param.default))
    except FlowrunError as error:
        document.error(("params", name, "default"), f"the default of {quote(name)} {error.message}", error.hint)
        return param


def _choices(param: Param, path: Path, document: Document) -> Any:
    choices, kind = [], Param(None if param.type == "list" else param.type)
    for index, choice in enumerate(param.enum if isinstance(param.enum, list | tuple) else [param.enum]):
        try:
            choices.append(conform(kind, _as_written(param, choice, (*path, "enum", index), document)))
        except FlowrunError as error:
            document.error((*path, "enum", index), f"an item of 'enum' {error.message}", error.hint)
    return choices or ()


def _pattern(param: Param, path: Path, document: Document) -> str | None:
    try:
        re.compile(param.pattern or "")
    except (re.error, OverflowError, RecursionError) as error:
        hint = r"write a regular expression in single quotes, such as '[a-z]+\d*'"
        document.error((*path, "pattern"), f"'pattern' is not a regular expression: {error}", hint)
        return None
    return param.pattern


def _as_written(param: Param, value: Any, path: Path, document: Document) -> Any:
    """A value that is declared to be text keeps its spelling, even `True`."""
    return document.node(path).value if param.type == "string" and isinstance(value, bool) else value


def check_starts(workflow: Workflow, data: Mapping[str, Any], document: Document) -> None:
    """A job that starts automatically must get every required parameter from its rule."""
    for job in workflow.jobs:
        path: Path = ("tasks", job.head) if job.head else ()
        keys = data["tasks"][job.head] if job.head else data
        if job.rule or job.trigger or job.follows_needs:
            for place, given in _starts(keys if isinstance(keys, dict) else {}, path):
                for name, value in given.items():
                    try:
                        resolve_param(workflow, name, value)
                    except FlowrunError as error:
                        document.error((*place, "params", name), error.message, error.hint)
                for name in missing_params(workflow, given) if workflow.enabled else ():
                    message = f"{quote(job.name)} starts by itself, but the parameter {quote(name)} has no value"
                    in_rule = f", or give the rule 'params: {{{name}: VALUE}}'" if job.rule else ""
                    document.error(place, message, f"declare a default{in_rule}")


def _starts(keys: Mapping[str, Any], path: Path) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    if "schedule" not in keys:
        yield (*path, "needs" if "needs" in keys else "when"), {}
        return
    rules = keys["schedule"]
    for index, rule in enumerate(rules if isinstance(rules, list) else [rules]):
        yield (*path, "schedule", index), rule.get("params", {}) if isinstance(rule, dict) else {}
