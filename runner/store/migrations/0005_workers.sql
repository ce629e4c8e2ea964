-- Used only where several machines share the database. Times are the database's own.

CREATE TABLE workers (
    name TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    queues TEXT NOT NULL,  -- a JSON list, empty for every queue
    jobs BIGINT NOT NULL,
    patience DOUBLE PRECISION NOT NULL,  -- the seconds of silence by which its tasks are sure to be gone
    draining BOOLEAN NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    heartbeat DOUBLE PRECISION NOT NULL
);

-- An attempt that is meant for a worker, from the commit that starts it to the one that takes in its outcome.
CREATE TABLE remote_attempts (
    id TEXT PRIMARY KEY,
    run BIGINT NOT NULL,
    task TEXT NOT NULL,
    queue TEXT NOT NULL,
    priority INTEGER NOT NULL,
    job BIGINT NOT NULL,  -- the Procrastinate job that carries it
    worker TEXT,  -- that has claimed it
    stop TEXT,  -- why it is to be stopped
    printed BIGINT NOT NULL DEFAULT 0,  -- grows whenever its log does
    outcome TEXT,  -- as JSON
    output {bytes}
);

-- A copy of each attempt's log file, in pieces.
CREATE TABLE log_pieces (
    run BIGINT NOT NULL,
    number INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    start BIGINT NOT NULL,
    data {bytes} NOT NULL,
    PRIMARY KEY (run, number, attempt, start)
);

-- Those of Procrastinate's migrations that its tables have. It keeps no such record itself.
CREATE TABLE queue_migrations (
    name TEXT PRIMARY KEY
);
