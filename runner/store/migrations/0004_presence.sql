-- Who is at work on a shared database, by its own clock. With SQLite, file locks tell and these stay empty.

-- A process that has runs of its own. Once it is `dead`, others may have adopted them, and it can write nothing more.
CREATE TABLE owners (
    name TEXT PRIMARY KEY,
    expires DOUBLE PRECISION NOT NULL,
    dead BOOLEAN NOT NULL
);

-- One row, from the first scheduler on. Each new holder raises the epoch.
CREATE TABLE lease (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    epoch BIGINT NOT NULL,
    holder TEXT NOT NULL,
    command TEXT NOT NULL,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    heartbeat DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL
);

CREATE TABLE standbys (
    name TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL
);
