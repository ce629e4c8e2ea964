-- What someone has asked for and no process has carried out yet.
ALTER TABLE orders RENAME TO old_orders;
CREATE TABLE orders (
    kind TEXT NOT NULL,
    run BIGINT NOT NULL,  -- 0 if it concerns no run
    task TEXT NOT NULL,  -- empty if it concerns no task
    arguments TEXT NOT NULL,  -- JSON
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    expires DOUBLE PRECISION,  -- by the database's clock; NULL if it lasts until its run ends
    refusal TEXT,  -- JSON: the error for which it was not carried out
    id TEXT NOT NULL UNIQUE
);
CREATE UNIQUE INDEX orders_once ON orders (kind, run, task, arguments) WHERE refusal IS NULL;
INSERT INTO orders (kind, run, task, arguments, author, reason, id)
SELECT CASE task WHEN '' THEN 'cancel' ELSE 'approve' END, run, task, '{{}}', '', reason, run || '/' || task
FROM old_orders;
DROP TABLE old_orders;

-- A reason's code and values, as JSON.
ALTER TABLE runs ADD COLUMN reason_data TEXT;
ALTER TABLE tasks ADD COLUMN reason_data TEXT;
ALTER TABLE earlier_attempts ADD COLUMN reason_data TEXT;
