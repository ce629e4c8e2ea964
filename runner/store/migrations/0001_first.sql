-- Times are epoch seconds.

-- One row. Each commit raises the revision, so that an owner can tell that another has written.
CREATE TABLE counters (
    revision BIGINT NOT NULL,
    next_run BIGINT NOT NULL,
    serial BIGINT NOT NULL,
    clock DOUBLE PRECISION NOT NULL DEFAULT 0,  -- the latest time of any commit
    distrusted_until DOUBLE PRECISION NOT NULL DEFAULT 0  -- no pruning by age before this
);
INSERT INTO counters (revision, next_run, serial) VALUES (0, 1, 0);

CREATE TABLE definitions (
    digest TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

CREATE TABLE last_good (
    file TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);

CREATE TABLE jobs (
    name TEXT PRIMARY KEY,
    first_seen DOUBLE PRECISION NOT NULL,
    cursor DOUBLE PRECISION NOT NULL,
    eras TEXT NOT NULL,
    written TEXT,
    written_at DOUBLE PRECISION NOT NULL,
    ran_immediately BOOLEAN NOT NULL,
    boot TEXT,
    paused BOOLEAN NOT NULL,
    first_serial BIGINT NOT NULL,
    triggered DOUBLE PRECISION,
    triggered_serial BIGINT NOT NULL,
    holding BOOLEAN NOT NULL,
    holds_until DOUBLE PRECISION,
    matches TEXT NOT NULL
);
CREATE INDEX jobs_paused ON jobs (name) WHERE paused;

CREATE TABLE runs (
    id {id} PRIMARY KEY,
    workflow TEXT NOT NULL,
    job TEXT NOT NULL,
    cause TEXT NOT NULL,
    timezone TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    slot DOUBLE PRECISION,
    slots BIGINT NOT NULL,
    last_slot DOUBLE PRECISION,
    previous_slot DOUBLE PRECISION,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION,
    ending TEXT,
    owner TEXT,
    "only" TEXT,
    definition TEXT NOT NULL,
    forced BOOLEAN NOT NULL,
    deadline DOUBLE PRECISION,
    stand_in BIGINT,
    stand_in_slot DOUBLE PRECISION,
    sources TEXT,
    params TEXT,
    detached BOOLEAN NOT NULL,
    parent_run BIGINT,
    as_of DOUBLE PRECISION,
    reopened DOUBLE PRECISION,
    notified TEXT,
    -- A run that was asked for with an idempotency key keeps it, and a digest of what was asked.
    request_key TEXT,
    request_digest TEXT
);
-- Whatever else goes wrong, the scheduler cannot take a slot twice.
CREATE UNIQUE INDEX runs_claim ON runs (job, slot) WHERE cause IN ('schedule', 'catchup');
CREATE INDEX runs_by_slot ON runs (job, slot, id);
CREATE INDEX runs_by_job ON runs (job, id);
CREATE INDEX runs_by_workflow ON runs (workflow, id);
-- These pass over skipped and missed slots, of which there may be thousands in a row.
CREATE INDEX runs_started_by_slot ON runs (job, slot, state) WHERE started IS NOT NULL;
CREATE INDEX runs_started_by_job ON runs (job, id) WHERE started IS NOT NULL;
CREATE INDEX runs_started_by_workflow ON runs (workflow, id) WHERE started IS NOT NULL;
CREATE INDEX runs_by_definition ON runs (definition);
CREATE INDEX runs_with_sources ON runs (id) WHERE sources IS NOT NULL AND state <> 'success';
CREATE UNIQUE INDEX runs_by_request ON runs (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX runs_by_time ON runs (job, (coalesce(reopened, started, slot, created)));
CREATE INDEX runs_by_state ON runs (state, id) WHERE state <> 'success';
CREATE INDEX runs_unfinished ON runs (id) WHERE ended IS NULL;

CREATE TABLE tasks (
    run BIGINT NOT NULL,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    exit_code INTEGER,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION,
    not_before DOUBLE PRECISION,
    supervisor TEXT,
    deadline DOUBLE PRECISION,
    blocked_by BIGINT,
    cleared BOOLEAN NOT NULL,
    approved BOOLEAN NOT NULL,
    attempts_before INTEGER NOT NULL,
    item TEXT,
    output TEXT,
    secret TEXT,
    child BIGINT,
    pool TEXT,
    PRIMARY KEY (run, name)
) {clustered};
CREATE INDEX tasks_in_pools ON tasks (run, pool) WHERE pool IS NOT NULL AND state = 'running';
CREATE INDEX tasks_blocked ON tasks (blocked_by) WHERE blocked_by IS NOT NULL;

CREATE TABLE earlier_attempts (
    run BIGINT NOT NULL,
    task TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    reason TEXT NOT NULL,
    exit_code INTEGER,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION,
    PRIMARY KEY (run, task, attempt)
) {clustered};

-- The latest about each task (`workflow/task`) and job (`job/`).
CREATE TABLE summaries (
    key TEXT PRIMARY KEY,
    serial BIGINT NOT NULL,
    started DOUBLE PRECISION,
    started_serial BIGINT NOT NULL,
    started_run BIGINT,
    ended DOUBLE PRECISION,
    ended_serial BIGINT NOT NULL,
    ended_run BIGINT,
    outcome TEXT,
    slot DOUBLE PRECISION,
    succeeded DOUBLE PRECISION,
    succeeded_serial BIGINT NOT NULL,
    failed DOUBLE PRECISION,
    failed_serial BIGINT NOT NULL,
    success_slot DOUBLE PRECISION
) {clustered};
CREATE INDEX summaries_by_serial ON summaries (serial);

-- What each world term has answered since when, so that `why` need not ask.
CREATE TABLE findings (
    carrier TEXT NOT NULL,
    term TEXT NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    finding TEXT NOT NULL,
    PRIMARY KEY (carrier, term)
);

-- Left for a run's owner by another process: approve the task or, with an empty one, cancel the run.
CREATE TABLE orders (
    run BIGINT NOT NULL,
    task TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (run, task)
);

-- Notices that have not been delivered yet, one row for each address. These times are the real clock's, but for `happened`.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    run BIGINT NOT NULL,
    event TEXT NOT NULL,
    happened DOUBLE PRECISION NOT NULL,
    url TEXT NOT NULL,
    reason TEXT NOT NULL,
    failures TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL,
    tries INTEGER NOT NULL,
    maker BIGINT NOT NULL,
    due DOUBLE PRECISION NOT NULL
);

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
