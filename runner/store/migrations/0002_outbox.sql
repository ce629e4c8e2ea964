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
