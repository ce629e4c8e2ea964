"""`workflow`: run another workflow and wait for it. The engine starts that run, and the linker checks its name."""

from runner.actions import Action, no_process

ACTION = Action(
    keys=("workflow", "params"),
    template_keys=("params",),
    check=None,
    credentials=None,
    launch=no_process,
    describe=lambda task: f"run the workflow '{task.workflow}'",
    output="returned",
    shared_keys=("foreach",),
    hints=dict.fromkeys(("args", "output", "pool", "queue"), "set it on the tasks of that workflow"),
    may_write_files=False,
)
