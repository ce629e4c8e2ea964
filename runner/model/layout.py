"""Where things lie in a state folder. No path is made from a name that a user chose."""


class Layout:
    def __init__(self, root: str) -> None:
        self.root = root
        self.database = f"{root}/state.db"
        self.scheduler_lock = f"{root}/scheduler.lock"
        self.owners = f"{root}/owners"
        self.supervisors = f"{root}/supervisors"
        self.logs = f"{root}/logs"
        self.scratches = f"{root}/scratch"
        self.reserve = f"{root}/reserve"
        self.usage = f"{root}/usage.json"

    def log_folder(self, run: int) -> str:
        return f"{self.logs}/{run}"

    def log(self, run: int, task_number: int, attempt: int) -> str:
        return f"{self.log_folder(run)}/{task_number}.{attempt}.log"

    def scratch(self, run: int) -> str:
        return f"{self.scratches}/{run}"
