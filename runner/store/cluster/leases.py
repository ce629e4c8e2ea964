"""The rows that say which processes are alive on PostgreSQL. Their times are all the database's."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from runner.store.backends.postgres import PostgresDatabase

MAX_OUTAGE = 3600.0  # the longest outage that an owner with no runs survives
_NOW = "date_part('epoch', now())"
# Nobody can renew while the server is down, so nothing expires for one lease period (the `?`) after it starts.
_EXPIRED = f"(expires < {_NOW} AND date_part('epoch', pg_postmaster_start_time()) + ? < {_NOW})"


class Holder(NamedTuple):
    name: str
    command: str
    host: str
    pid: int
    held_for: float  # seconds, as is the next
    silent_for: float
    is_alive: bool


def add_owner(database: "PostgresDatabase", name: str) -> None:
    sql = f"INSERT INTO owners (name, expires, dead) VALUES (?, {_NOW} + ?, FALSE) ON CONFLICT (name) DO NOTHING"
    database.many(sql, [[name, database.lease]])


def renew_owner(database: "PostgresDatabase", name: str) -> bool:
    sql = f"UPDATE owners SET expires = {_NOW} + ? WHERE name = ? AND NOT dead RETURNING 1"
    return bool(database.rows(sql, [database.lease, name]))


def remove_owner(database: "PostgresDatabase", name: str) -> None:
    database.many("DELETE FROM owners WHERE name = ?", [[name]])


def owners(database: "PostgresDatabase") -> dict[str, bool]:
    """Whether each is alive."""
    rows = database.rows(f"SELECT name, dead, {_EXPIRED} FROM owners", [database.lease])
    return {name: not (dead or (expired and database.is_steady)) for name, dead, expired in rows}


def declare_dead(database: "PostgresDatabase", name: str) -> bool:
    """False if it has just renewed. Call inside `database.writing()`."""
    sql = f"UPDATE owners SET dead = TRUE WHERE name = ? AND NOT dead AND {_EXPIRED} RETURNING 1"
    if database.rows(sql, [name, database.lease]):
        _wake_loops(database)
    return not database.rows(*fence(name))


def remove_departed(database: "PostgresDatabase", silent_for: float) -> None:
    """The row of a run's dead owner stays, since it is what shows that the run was abandoned."""
    needed = "SELECT 1 FROM runs WHERE ended IS NULL AND owner = owners.name"
    silent_for = max(silent_for, MAX_OUTAGE)
    database.rows(f"DELETE FROM owners WHERE expires < {_NOW} - ? AND NOT EXISTS ({needed})", [silent_for])
    database.rows(f"DELETE FROM standbys WHERE expires < {_NOW} - ?", [silent_for])


def fence(owner: str) -> tuple[str, Sequence[Any]]:
    """A query that finds a row for as long as this owner may write. One whose lease is taken from it is marked dead."""
    return "SELECT 1 FROM owners WHERE name = ? AND NOT dead", [owner]


def holder(database: "PostgresDatabase") -> Holder | None:
    """The present scheduler, or else the last."""
    sql = f"""
        SELECT holder, command, host, pid, {_NOW} - since, {_NOW} - heartbeat, {_EXPIRED},
            EXISTS (SELECT 1 FROM owners WHERE name = holder AND NOT dead)
        FROM lease"""
    for name, command, host, pid, held_for, silent_for, expired, is_present in database.rows(sql, [database.lease]):
        is_alive = is_present and not (expired and database.is_steady)
        return Holder(name, command, host, pid, held_for, silent_for, is_alive)
    return None


def is_free(database: "PostgresDatabase") -> bool:
    return not ((last := holder(database)) and last.is_alive)


def take(database: "PostgresDatabase", name: str, command: str, host: str, pid: int) -> int | None:
    """The new epoch, or None if the lease is held. Under the write lock, so the last holder has no write under way."""
    with database.writing():
        database.rows("SELECT 1 FROM lease FOR UPDATE")  # against a renewal at this moment
        if not is_free(database):
            return None
        database.rows("UPDATE owners SET dead = TRUE WHERE name IN (SELECT holder FROM lease)")
        add_owner(database, name)
        _wake_loops(database)
        sql = f"""
            INSERT INTO lease (id, epoch, holder, command, host, pid, since, heartbeat, expires)
            VALUES (1, 1, ?, ?, ?, ?, {_NOW}, {_NOW}, {_NOW} + ?)
            ON CONFLICT (id) DO UPDATE SET epoch = lease.epoch + 1, holder = excluded.holder,
                command = excluded.command, host = excluded.host, pid = excluded.pid, since = excluded.since,
                heartbeat = excluded.heartbeat, expires = excluded.expires
            RETURNING epoch"""
        return int(database.rows(sql, [name, command, host, pid, database.lease])[0][0])


def renew(database: "PostgresDatabase", name: str) -> bool:
    """False if this owner does not hold the lease."""
    sql = f"UPDATE lease SET heartbeat = {_NOW}, expires = {_NOW} + ? WHERE holder = ? RETURNING 1"
    return bool(database.rows(sql, [database.lease, name]))


def give_up(database: "PostgresDatabase", name: str) -> None:
    """Free the lease, so that whoever takes it next leaves this owner and its runs alone."""
    database.rows(f"UPDATE lease SET holder = '', heartbeat = {_NOW} WHERE holder = ?", [name])


def renew_standby(database: "PostgresDatabase", name: str, host: str, pid: int) -> None:
    sql = f"""
        INSERT INTO standbys (name, host, pid, since, expires) VALUES (?, ?, ?, {_NOW}, {_NOW} + ?)
        ON CONFLICT (name) DO UPDATE SET expires = excluded.expires"""
    database.rows(sql, [name, host, pid, database.lease])


def remove_standby(database: "PostgresDatabase", name: str) -> None:
    database.rows("DELETE FROM standbys WHERE name = ?", [name])


def standbys(database: "PostgresDatabase") -> list[tuple[str, str, int, float]]:
    """The name, host and pid of each, and for how many seconds it has stood by."""
    sql = f"SELECT name, host, pid, {_NOW} - since FROM standbys WHERE expires >= {_NOW} ORDER BY since"
    return database.rows(sql)


def _wake_loops(database: "PostgresDatabase") -> None:
    """Every loop then takes the write lock, so one that has been declared dead finds out."""
    database.many("UPDATE counters SET revision = revision + 1", [[]])
