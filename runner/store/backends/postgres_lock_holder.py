"""Which session holds the write lock of a PostgreSQL database."""

from typing import Any

import psycopg

from runner.store.backends.base import LockHolder
from runner.store.backends.postgres_schema import Schema

# A session that has written to any table can hold up a scheduler. Those that are blocked themselves are not the cause.
_HOLDER = """
    SELECT l.pid, l.virtualtransaction, a.usename, a.application_name, host(a.client_addr)
    FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation LEFT JOIN pg_stat_activity a ON a.pid = l.pid
    WHERE l.granted AND l.pid <> pg_backend_pid()
        AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (
            (l.locktype = 'advisory' AND (l.classid::bigint << 32 | l.objid::bigint) = %(advisory)s)
            OR c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = %(schema)s)
                AND l.mode NOT IN ('AccessShareLock', 'ShareUpdateExclusiveLock')
        )
        AND cardinality(pg_blocking_pids(l.pid)) = 0
    ORDER BY l.pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted) DESC,
        a.xact_start NULLS FIRST, l.pid LIMIT 1"""


def find_holder(connection: psycopg.Connection[Any], schema: Schema | None, advisory_lock: int) -> LockHolder | None:
    values = {"advisory": advisory_lock, "schema": schema and schema.name}
    for pid, transaction, role, program, host in psycopg.ClientCursor(connection).execute(_HOLDER, values):
        details = "; ".join(filter(None, (program, role and f"role {role}", host and f"from {host}")))
        return LockHolder(
            f"the session with pid {pid}" + (f" ({details})" if details else ""),
            f"end its transaction, or end the session with `SELECT pg_terminate_backend({pid})`",
            transaction,
        )
    return None
