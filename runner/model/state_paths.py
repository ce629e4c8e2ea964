"""Where things lie in a state folder. No path is made from a name that a user chose."""

from runner.secrets.redactor import Gate

LEASE = 15.0


class Layout:
    def __init__(
        self,
        root: str,
        database_url: str | None = None,
        lease: float = LEASE,
        project: str = "",
        secrets: Gate | None = None,
    ) -> None:
        self.root = root
        self.secrets = secrets or Gate()  # what is kept in this state passes through it
        self.project = project  # its folder on this machine, since a worker may have it elsewhere
        self.database_url = database_url  # of PostgreSQL, which then takes the place of `database`
        self.lease = lease  # there, the seconds of silence after which a process is considered dead
        self.database = f"{root}/state.db"
        self.scheduler_lock = f"{root}/scheduler.lock"
        self.migrated = f"{root}/migrated.json"  # exists once `database` has been copied to PostgreSQL
        # Files are named by run ids, and pruning removes those that its database does not know, so each has its own.
        files = f"{root}/shared" if database_url else root
        self.database_mark = f"{files}/database"  # names the PostgreSQL database that they belong to
        self.owners = f"{files}/owners"
        self.supervisors = f"{files}/supervisors"
        self.logs = f"{files}/logs"
        self.scratches = f"{files}/scratch"
        self.reserve = f"{root}/reserve"
        self.usage = f"{files}/usage.json"

    def log_folder(self, run: int) -> str:
        return f"{self.logs}/{run}"

    def log(self, run: int, task_number: int, attempt: int) -> str:
        return f"{self.log_folder(run)}/{task_number}.{attempt}.log"

    def scratch(self, run: int) -> str:
        return f"{self.scratches}/{run}"
