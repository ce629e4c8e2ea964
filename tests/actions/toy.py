"""`greet`: an action for the tests, which greets someone once the file `open` exists."""

from runner.actions import Action, ActionCommand

SCRIPT = 'echo "signing in with $2" >&2; test -e open && echo "hello $1"'


def check(task, workflow, report):
    if task.get("greet") == "nobody":
        report.error(("tasks", task.name, "greet"), "there is nobody to greet", "name someone")


def launch(task, values):
    name = values.text(task.get("greet"), "greet")
    return ActionCommand(["sh", "-c", SCRIPT, "greet", name, values.text(task.get("badge"), "badge")], [("", name)])


ACTION = Action(
    keys=("greet", "badge"),
    template_keys=("greet",),
    check=check,
    credentials=lambda task, values: [("the badge", [task.get("badge")])],
    launch=launch,
    describe=lambda task: f"greet {task.get('greet')}",
    output="printed",
    schema={"greet": {"$ref": "#/$defs/phrase"}, "badge": {"$ref": "#/$defs/phrase"}},
)
