-- A run that was asked for with an idempotency key keeps it, and a digest of what was asked.
ALTER TABLE runs ADD COLUMN request_key TEXT;
ALTER TABLE runs ADD COLUMN request_digest TEXT;
CREATE UNIQUE INDEX runs_by_request ON runs (request_key) WHERE request_key IS NOT NULL;

CREATE INDEX runs_by_time ON runs (job, (coalesce(reopened, started, slot, created)));
CREATE INDEX runs_by_state ON runs (state, id) WHERE state <> 'success';
