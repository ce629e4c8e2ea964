"""Connect to PostgreSQL by its URL. No message repeats the URL, since it may hold a password."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from runner.model.errors import FlowrunError
from runner.store.backends.base import StoreError

# A stray `@` or `/` in a password would make libpq take a part of it for the host, and print that.
_SHAPE = re.compile(r"postgres(ql)?://([^@/]*@)?[^@]*")
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "1",
    "keepalives_count": "5",
    "tcp_user_timeout": "10000",
}


class PostgresUrl:
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url) if _SHAPE.fullmatch(url) else None
        except (psycopg.Error, UnicodeError):
            given = None
        if given is None or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
            raise FlowrunError(
                "$FLOWRUN_DATABASE is not a valid PostgreSQL URL",
                "write postgresql://USER:PASSWORD@HOST:PORT/NAME, with `@`, `/` and `%` in a part as %40, %2F and %25",
            )
        self.options: dict[str, Any] = {**_TIMEOUTS, "application_name": "flowrun", **given, "client_encoding": "utf8"}
        port = f":{given['port']}" if "port" in given else ""
        self.name = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"

    def connect(self) -> psycopg.Connection[Any]:
        try:
            connection = psycopg.connect(autocommit=True, **self.options)
        except (psycopg.Error, UnicodeError) as error:
            raise StoreError(
                f"cannot reach the database {self.name}: {cause_of(error)}",
                "check $FLOWRUN_DATABASE, and that the server is up",
            ) from None
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            connection.close()
            raise FlowrunError(
                f"the database {self.name} has the encoding {encoding}, which cannot hold all text",
                "make one with `createdb --encoding=UTF8 --template=template0`",
            )
        return connection


def cause_of(error: BaseException) -> str:
    """Without the address that libpq puts before it."""
    return first_line(error).rpartition("failed: ")[2].removeprefix("FATAL:").strip()


def first_line(error: BaseException) -> str:
    """The others may quote a row."""
    return str(error).strip().partition("\n")[0]
