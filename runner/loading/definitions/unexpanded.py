"""Warn about text that another tool would fill in and that stays as it is here: `{{ x }}`, `$X`, `$(x)` and `~`.

Any of these values may be a password. So a warning leaves out its line, and repeats only a name that the file declares
or that another tool is known for.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from runner.actions.shell_checks import is_code
from runner.loading.definitions.shared_keys import levels_of
from runner.loading.definitions.templates import CONDITION_KEYS, TEMPLATE_KEYS, level_key, texts_in
from runner.loading.yaml_tree.document import Document, Path
from runner.model.templates import literal_text
from runner.model.text import quote

_PATHS = frozenset(["env_file", "python", "state"])
_KEYS = TEMPLATE_KEYS | _PATHS | {"approval", *CONDITION_KEYS}

_BRACES = re.compile(r"\{\{[-=]?\s*(\.?[A-Za-z_][^{}]{0,200})}}")
_OUR_VALUE = re.compile(r"(?:params|env|outputs|states)(?:\.\w+|\[['\"][\w/-]+['\"]])|run\.\w+|item\b(?:\.\w+)*")
_FILLS_BRACES = re.compile(r"\b(?:ansible(?:-playbook)?|jinja2?|j2|mustache)\s|\bs[/|#]\{\{|replace\(.\{\{|Template\(")
# Python's format strings, in which `{{` is one brace.
_FORMAT_STRING = re.compile(
    r"""(?<![^\s(\[{,=+:])(?i:r?f|fr)(\"{3}|'{3})[\s\S]*?\1|(?<![^\s(\[{,=+:])(?i:r?f|fr)\\?(["']).*?\2"""
    r"""|(?:"[^"\n]*+"|'[^'\n]*+')\.format\("""
)
_FILLS_GO_BRACES = re.compile(r"--format|-template|\b(?:inspect|gomplate)\s")

_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)(?:[:#%/+?=-][^}]{0,200})?}|\$([A-Za-z_]\w*)")
_SUBSTITUTION = re.compile(r"\$\([a-z./][^)]{0,200}\)|^`[a-z][^`]*`$")
_COMMON_VARIABLE = re.compile(r"HOME|PATH|USER|LOGNAME|PWD|HOSTNAME|TMPDIR|XDG_[A-Z]+_(?:HOME|DIR)|FLOWRUN_[A-Z_]+")
_HOLDS_CODE = re.compile(r"PS[0-4]|.*(?:COMMAND|CMD|SCRIPT|TEMPLATE|FORMAT)")


def check_unexpanded(data: Mapping[str, Any], settings: Mapping[str, Any], document: Document) -> None:
    check = _Check(data, settings, document)
    for level, keys in levels_of(data):
        for key in filter(_KEYS.__contains__, keys):
            for path, text, is_key in texts_in(keys[key], (*level, key)):
                if not is_key and ("{{" in text or _has_shell_syntax(text)):
                    check.text(path, text, keys[key])
    for name, task in data.get("tasks", {}).items():
        if type(task) is str and "{{" in task:
            check.text(("tasks", name), task, task)


class _Check:
    def __init__(self, data: Mapping[str, Any], settings: Mapping[str, Any], document: Document) -> None:
        self._document, self._files = document, (settings, data)
        self._params = data.get("params", ())

    @cached_property
    def _variables(self) -> set[str]:
        levels = [keys for file in self._files for _, keys in levels_of(file)]
        return {name for keys in levels for key in ("env", "secrets") for name in keys.get(key, ())}

    def text(self, path: Path, text: str, whole: Any) -> None:
        """`whole` is the value of the key that holds the text."""
        if path[0] == "params" and len(path) > 2 and path[2] in ("description", "pattern"):
            return
        if finding := next(self._findings(path, text, whole), None):
            key = level_key(path)
            subject = f"the value of {quote(path[-1])}" if key == "env" else repr(key)
            self._document.warn(path, f"{subject} holds {finding[0]}", finding[1])

    def _findings(self, path: Path, text: str, whole: Any) -> Iterator[tuple[str, str]]:
        key = level_key(path)
        if key in CONDITION_KEYS:  # outside its quotes, the parser refuses braces
            text = "\n".join(re.findall(r"""'[^']*'|"[^"]*\"""", text))
        if "{{" in text:
            before = " ".join(whole[: min(int(path[-1]), 20)]) if key == "run" and isinstance(whole, list) else ""
            literal = _FORMAT_STRING.sub("", literal_text(text)) if key == "run" else literal_text(text)
            for line in literal.replace("\\\n", "").splitlines():
                yield from self._braces(path, line, f"{before} {line}")
        if key in ("approval", *CONDITION_KEYS) or not _has_shell_syntax(text):
            return
        if key == "run" and (isinstance(whole, str) or is_code(whole, int(path[-1]))):
            return
        if key != "env" or not _HOLDS_CODE.fullmatch(str(path[-1])):
            yield from self._shell_syntax(path, literal_text(text))

    def _braces(self, path: Path, text: str, command: str) -> Iterator[tuple[str, str]]:
        from runner.conditions.expressions.other_tools import Counterpart, counterpart

        key = level_key(path)
        if "{{" not in text or _FILLS_BRACES.search(command):
            return
        is_place = key == "cwd" or (key == "http" and (path[-1] == "url" or isinstance(path[-1], int)))
        for inside in _BRACES.findall(text):
            if inside[0] == "." and _FILLS_GO_BRACES.search(command):
                continue
            name = re.split(r"\W", inside.removeprefix("."))[0]
            if ours := _OUR_VALUE.match(inside):
                found = Counterpart(ours[0], "Jinja", ours[0])
            elif name in self._params or name in self._variables:
                found = Counterpart(name, "go-task" if inside[0] == "." else "Jinja", self._reference(name))
            elif known := counterpart(inside):
                found = known
            elif is_place or re.fullmatch(r"\.[A-Z][A-Z0-9_]{3,}\s*", inside):
                found = Counterpart(name, "go-task" if inside[0] == "." else "Jinja", "params.NAME")
            else:
                continue
            yield f"{{{{ }}}} as in {found.tool}, which is not filled in", found.hint(_how_to_write(path))

    def _shell_syntax(self, path: Path, text: str) -> Iterator[tuple[str, str]]:
        key, form = level_key(path), _how_to_write(path)
        is_data = key == "args" or (key == "http" and ("json" in path[3:] or "body" in path[3:]))
        keep = "; for a literal $, write ${{ '$' }}" if _is_templated(path) else ""
        for found in _VARIABLE.finditer(text):
            name = found[1] or found[2]
            is_known = name in self._params or name in self._variables or bool(_COMMON_VARIABLE.fullmatch(name))
            # A `$` inside a word is more likely part of a password or a hash.
            begins_word = not re.search(r"[^\s/:=@,'\"(_.-]", text[max(found.start() - 1, 0) : found.start()])
            is_variable = found[1] or is_known or (begins_word and name.isupper() and len(name) > 1)
            if is_variable and (name.isupper() or not is_data):  # GraphQL and JavaScript have $names too
                shown = name if is_known else "NAME"
                hint = form.replace("{}", self._reference(shown)) + keep
                yield f"a shell variable, ${shown}, but no shell expands it there", hint
        if _SUBSTITUTION.search(text) and not (is_data and not text.startswith("$(")):
            hint = "run it in a 'run' string, or in an earlier task with 'output'; the date is ${{ run.date }}"
            yield "a command substitution, $(...), but no shell runs it there", hint + keep
        if text.startswith("~/") and key in ("env", "run"):
            yield "a leading ~, but no shell expands it there", form.replace("{}", "env.HOME")

    def _reference(self, name: str) -> str:
        return f"params.{name}" if name in self._params else f"env.{name}"


def _has_shell_syntax(text: str) -> bool:
    return "$" in text or text.startswith(("~/", "`"))


def _is_templated(path: Path) -> bool:
    key = level_key(path)
    return isinstance(path[-1], int) if key == "run" else key in TEMPLATE_KEYS and path[0] != "params"


def _how_to_write(path: Path) -> str:
    """A hint in which {} stands for the expression."""
    key = level_key(path)
    if _is_templated(path):
        return "write ${{ {} }}"
    if key == "run":
        return """set env: {VALUE: "${{ {} }}"} and write "$VALUE" in the command"""
    if key in CONDITION_KEYS:
        return "use the value itself, and join text with +, as in 'inbox/' + str({})"
    if key == "params":
        return "a default is fixed; write ${{ {} }} where the value is used"
    return f"{key!r} takes no values, so write it out" + ("; ~ is the home folder" if key in _PATHS else "")
