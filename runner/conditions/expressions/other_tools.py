"""The names that other tools give to values and functions, and how each is written here."""

import re
from typing import NamedTuple

_GITHUB, _AIRFLOW, _ARGO, _GO_TASK = "GitHub Actions", "Airflow", "Argo", "go-task"
_NAME = r"([\w-]+)"
_DECLARE_SECRET = "and list the variable under 'secrets' so that it is masked"
_DECLARE_OUTPUT = "and set 'output' on that task"

# The tool, its name, our expression ({} is the name that was matched), and what else there is to do.
_VALUES = (
    (_GITHUB, rf"secrets\.{_NAME}", "env{}", _DECLARE_SECRET),
    (_GITHUB, rf"(?:github\.event\.)?inputs\.(?!parameters\.){_NAME}", "params{}", "and declare it under 'params'"),
    (_GITHUB, rf"vars\.{_NAME}", "env{}", "and set it under 'env'"),
    (_GITHUB, rf"matrix\.{_NAME}", "item", "and list the values under 'foreach'; of a mapping, read item{}"),
    (_GITHUB, rf"(?:steps|needs|jobs)\.{_NAME}\.(?:result|outcome|conclusion)", "states{}", ""),
    (_GITHUB, rf"(?:steps|needs|jobs)\.{_NAME}", "outputs{}", _DECLARE_OUTPUT),
    (_GITHUB, r"github\.run_(?:id|number)", "run.id", ""),
    (_GITHUB, r"github\.run_attempt", "run.attempt", ""),
    (_GITHUB, r"github\.workflow", "env.FLOWRUN_WORKFLOW", ""),
    (_GITHUB, r"github\.job", "env.FLOWRUN_TASK", ""),
    (_GITHUB, r"runner\.temp", "env.FLOWRUN_RUN_DIR", ""),
    (_GITHUB, r"(?:github|runner|job|strategy)\.\w+", "params.NAME", "and pass it in: flowrun has no such value"),
    (_AIRFLOW, r"ds", "run.date", ""),
    (_AIRFLOW, r"ds_nodash", "format(run.date, '%Y%m%d')", ""),
    (_AIRFLOW, r"ts_nodash", "format(run.slot, '%Y%m%dT%H%M%S')", ""),
    (_AIRFLOW, r"ts|logical_date|execution_date|data_interval_end", "run.slot", ""),
    (_AIRFLOW, r"data_interval_start|prev_execution_date", "run.previous_slot", ""),
    (_AIRFLOW, r"prev_ds", "format(run.previous_slot, '%Y-%m-%d')", ""),
    (_AIRFLOW, r"prev_\w+_success", "run.last_success", ""),
    (_AIRFLOW, r"yesterday_ds|macros\.\w+", "run.date - duration('1d')", "or a sum like it"),
    (_AIRFLOW, r"tomorrow_ds", "run.date + duration('1d')", ""),
    (_AIRFLOW, r"(?:dag_run\.)?run_id", "run.id", ""),
    (_AIRFLOW, r"dag\.dag_id", "env.FLOWRUN_WORKFLOW", ""),
    (_AIRFLOW, r"(?:task|ti|task_instance)\.task_id", "env.FLOWRUN_TASK", ""),
    (_AIRFLOW, r"(?:ti|task_instance)\.try_number", "run.attempt", ""),
    (_AIRFLOW, r"(?:ti|task_instance)\.xcom_pull", "outputs.TASK", _DECLARE_OUTPUT),
    (_AIRFLOW, r"dag_run\.conf", "params.NAME", "and declare it under 'params'"),
    (_AIRFLOW, rf"var\.(?:value|json)\.{_NAME}", "env{}", "and set it under 'env'"),
    (_AIRFLOW, r"conn\.\w+", "env.NAME", _DECLARE_SECRET),
    (_ARGO, rf"(?:inputs|workflow)\.parameters\.{_NAME}", "params{}", "and declare it under 'params'"),
    (_ARGO, rf"tasks\.{_NAME}\.outputs", "outputs{}", _DECLARE_OUTPUT),
    (_ARGO, r"workflow\.name", "env.FLOWRUN_WORKFLOW", ""),
    (_ARGO, r"workflow\.uid", "run.id", ""),
    (_ARGO, r"workflow\.(?:scheduledTime|creationTimestamp)", "run.slot", ""),
    (_GO_TASK, r"\.ITEM", "item", ""),
    (_GO_TASK, r"\.TASK", "env.FLOWRUN_TASK", ""),
    (_GO_TASK, r"\.CLI_ARGS", "params.NAME", "and declare it under 'params'"),
)

# Hints for the functions of GitHub Actions.
FUNCTIONS = {
    "always": "to run whatever its needs do, write upon: all_done",
    "success": "remove it: by default a task runs only if its needs succeed",
    "failure": "to run when a need fails, write upon: any_failure",
    "cancelled": "write states.TASK == 'cancelled'",
    "contains": "write part in whole",
    "startsWith": "compare a slice, as in params.tag[:1] == 'v'",
    "endsWith": "compare a slice, as in params.file[-4:] == '.csv'",
    "toJSON": "write json(value)",
    "fromJSON": "set output: json on the task that prints it",
}


class Counterpart(NamedTuple):
    theirs: str
    tool: str
    expression: str
    advice: str = ""

    def hint(self, form: str = "write {}") -> str:
        return ", ".join(filter(None, [form.replace("{}", self.expression), self.advice]))


def counterpart(text: str) -> Counterpart | None:
    """Of the other tool's name with which `text` begins."""
    dotted = re.sub(r"""\[['"]([\w-]+)['"]]""", r".\1", text[:200])
    for tool, pattern, expression, advice in _VALUES:
        if found := re.match(rf"(?:{pattern})\b", dotted):
            name = found[1] if found.lastindex else ""
            key = f".{name}" if name.isidentifier() else f"[{name!r}]"
            field = re.match(r"\.outputs(\.\w+)", dotted[found.end() :])  # as in needs.login.outputs.token
            return Counterpart(found[0], tool, expression.format(key + (field[1] if field else "")), advice.format(key))
    return None
