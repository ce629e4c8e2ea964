"""Which schema of a PostgreSQL database holds flowrun's tables, or is to hold them."""

from typing import Any, NamedTuple

import psycopg

from runner.store.backends.base import MARKER_TABLES, StoreError

OWN_SCHEMA = "flowrun"
OTHER_PLACE = "give flowrun a database of its own, or an empty schema: add ?options=-csearch_path%3DNAME to the URL"

# A search path in the URL or in $PGOPTIONS is a choice, so no other schema is considered. A role's default is not.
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


class Schema(NamedTuple):
    name: str
    is_default: bool  # it is first on the role's search path

    @property
    def quoted(self) -> str:
        return '"' + self.name.replace('"', '""') + '"'


def find_schema(connection: psycopg.Connection[Any], database: str) -> Schema | None:
    """Off the search path too, or roles with different paths would each keep a history, and each fire every slot."""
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
                f"connect as the role that made them, or make this one a member of that; or else {OTHER_PLACE}",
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
