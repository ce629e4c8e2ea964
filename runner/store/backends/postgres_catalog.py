"""Ask PostgreSQL's catalog which schema is to hold flowrun's tables, and which session holds the write lock."""

from typing import Any, NamedTuple

import psycopg

from runner.store.backends.base import MARKER_TABLES, USE_OWN_SCHEMA, LockHolder, StoreError

OWN_SCHEMA = "flowrun"

# A search path in the URL or in $PGOPTIONS rules out every other schema. A role's default path does not.
_IS_CHOSEN = "SELECT source = 'client' FROM pg_settings WHERE name = 'search_path'"
_WITH_OUR_TABLES = """
    SELECT nspname, array_position(current_schemas(false), nspname), has_schema_privilege(n.oid, 'USAGE')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = ANY(%s::name[]) AND relkind = 'r'
    GROUP BY n.oid, nspname HAVING count(*) = %s ORDER BY 2, 1"""
_CANDIDATES = """
    SELECT nspname, array_position(current_schemas(false), nspname),
        has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE')
            AND NOT EXISTS (SELECT 1 FROM pg_class WHERE relnamespace = n.oid AND relname = 'procrastinate_jobs'),
        NOT EXISTS (SELECT 1 FROM pg_class WHERE relnamespace = n.oid)
    FROM pg_namespace n WHERE nspname = ANY(current_schemas(false)) OR nspname = %s ORDER BY 2"""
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


class Schema(NamedTuple):
    name: str
    is_default: bool  # it is first on the role's search path

    @property
    def quoted(self) -> str:
        return '"' + self.name.replace('"', '""') + '"'


def find_schema(connection: psycopg.Connection[Any], database: str) -> Schema | None:
    """Also looks outside the search path, or roles with different paths would each fire every slot."""
    found = _rows(connection, _WITH_OUR_TABLES, list(MARKER_TABLES), len(MARKER_TABLES))
    if not found:
        return None
    name, position, may_use = found[0]
    if position is None:
        if _rows(connection, _IS_CHOSEN)[0][0] and not _is_named(connection, found):
            return None
        if len(found) > 1:
            raise StoreError(
                f"the database {database} has flowrun's tables in several schemas, and this role's search path has "
                f"none that it may use: {', '.join(each[0] for each in found)}",
                "choose one: add ?options=-csearch_path%3DNAME to the URL",
            )
        if not may_use:
            raise StoreError(
                f"the database {database} has flowrun's tables in the schema '{name}', which this role may not use",
                f"connect as the role that made them, or make this one a member of that; or else {USE_OWN_SCHEMA}",
            )
    return Schema(name, position == 1)


def make_schema(connection: psycopg.Connection[Any], database: str) -> Schema:
    """An empty one on the search path, or else one of flowrun's own, or else one that is shared with other tables."""
    candidates = _rows(connection, _CANDIDATES, OWN_SCHEMA)
    is_chosen = _rows(connection, _IS_CHOSEN)[0][0]
    usable = [
        (Schema(name, position == 1), is_empty)
        for name, position, may_create, is_empty in candidates
        if may_create and (position == 1 or not is_chosen)
    ]
    for schema, is_empty in usable:
        if is_empty:
            return schema
    is_free = not is_chosen and all(name != OWN_SCHEMA for name, *_ in candidates)
    if is_free and _rows(connection, "SELECT has_database_privilege(current_database(), 'CREATE')")[0][0]:
        connection.execute(f"CREATE SCHEMA {OWN_SCHEMA}")
        return Schema(OWN_SCHEMA, False)
    if usable:
        return usable[0][0]
    role = connection.info.user
    choose = ", and add ?options=-csearch_path%3DNAME to the URL" if not is_free else ""
    raise StoreError(
        f"the database {database} has no schema for flowrun's tables: it needs one "
        f"{'at the head of the given search path ' if is_chosen else ''}"
        f"that the role '{role}' may make tables in, and that does not hold Procrastinate's",
        f'have an administrator run CREATE SCHEMA {OWN_SCHEMA if is_free else "NAME"} AUTHORIZATION "{role}"{choose}',
    )


def _is_named(connection: psycopg.Connection[Any], found: list[Any]) -> bool:
    """PostgreSQL silently ignores a schema on the path that the role may not use."""
    path = _rows(connection, "SHOW search_path")[0][0]
    return any(name in (part.strip().strip('"') for part in path.split(",")) for name, *_ in found)


def _rows(connection: psycopg.Connection[Any], sql: str, *values: object) -> list[Any]:
    return psycopg.ClientCursor(connection).execute(sql, values).fetchall()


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
