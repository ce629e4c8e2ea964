"""`command` and `python`."""

import ast

from runner.conditions.checks.arguments import CheckCall
from runner.conditions.expressions.operators import bounded
from runner.conditions.facts import Facts, ProbeResult
from runner.conditions.values import as_json, json_text
from runner.external_checks.base import ProbeRequest, ProcessCheck
from runner.model.launch import Call, Ended, Launch

_SHELL_FAILURES = {126: "the command cannot be run", 127: "the command was not found"}


class CommandCheck(ProcessCheck):
    parameter = "command"
    notes = "the command succeeded", "the command failed"
    expands_variables = True

    def read_arguments(self, call: CheckCall) -> ast.expr:
        node = super().read_arguments(call)
        if not isinstance(node, ast.Constant) or (isinstance(node.value, str) and "${{" in node.value):
            hint = """values are never put into shell code: set env: {NAME: ...} and write command('test -e "$NAME"')"""
            raise call.error("command() takes plain text, without values or ${{ }}", hint, node)
        return node

    @staticmethod
    def launch(request: ProbeRequest, launch: Launch) -> Launch:
        from runner.execution.launch.locations import command

        argv, env = command(request.context.shell, request.probe.target, dict(launch.env))
        return launch._replace(argv=argv, env=env)

    @staticmethod
    def result(end: Ended) -> ProbeResult:
        return ProbeResult(end.code == 0, _SHELL_FAILURES.get(end.code or 0))


class Python(ProcessCheck):
    parameter = "function"
    notes = "the function returned a true value", "the function returned a false value"

    def read_arguments(self, call: CheckCall) -> ast.expr:
        named = call.take(*self.options)
        if not call.node.args or not isinstance(call.node.args[0], ast.Constant):
            raise call.error("python() needs 'module:function' first, written out")
        self._positional = [call.compiler.value(node) for node in call.node.args[1:]]
        self._named = {name: call.compiler.value(node) for name, node in named.items()}
        return call.node.args[0]

    def target_error(self, target: str) -> str | None:
        module, _, function = target.partition(":")
        is_named = all(name.isidentifier() for name in (*module.split("."), *function.split(".")))
        return None if is_named else "the function is not named as 'module:function'"

    def arguments(self, facts: Facts) -> str:
        named = {name: value(facts) for name, value in self._named.items()}
        return json_text(as_json(bounded([[value(facts) for value in self._positional], named])))

    @staticmethod
    def launch(request: ProbeRequest, launch: Launch) -> Launch:
        probe = request.probe
        return launch._replace(call=Call(probe.target, probe.arguments, request.context.python, truth=True))

    @staticmethod
    def result(end: Ended) -> ProbeResult:
        if end.code or end.output is None:
            return ProbeResult(error=f"it exited with code {end.code} instead of returning")
        return ProbeResult(end.output == b"true")
