"""Where things lie in a state folder. No path is made from a name that a user chose."""

LEASE = 15.0


class Layout:
    def __init__(self, root: str, database_url: str | None = None, lease: float = LEASE) -> None:
        self.root = root
        self.database_url = database_url  # of PostgreSQL, which then takes the place of `database`
        self.lease = lease  # there, the seconds of silence after which a process is taken for dead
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
