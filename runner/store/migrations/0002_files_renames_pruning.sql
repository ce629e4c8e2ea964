-- Files are remembered by path and version, with the task or job whose statement names them.
ALTER TABLE summaries ADD COLUMN files TEXT;
-- Format 1 went by the last start instead.
ALTER TABLE summaries ADD COLUMN handled_until DOUBLE PRECISION;
UPDATE summaries SET handled_until = coalesce(
    (SELECT triggered FROM jobs WHERE name = substr(key, 1, length(key) - 1) AND name || '/' = key), started
);
ALTER TABLE jobs RENAME COLUMN matches TO rearmed;
UPDATE jobs SET rearmed = '[]';
ALTER TABLE jobs ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN repeats BIGINT;
ALTER TABLE runs ADD COLUMN behind BIGINT;

-- Each name that a workflow or task (`workflow/task`) has had, and the name under which its records are now.
CREATE TABLE former_names (
    name TEXT PRIMARY KEY,
    renamed_to TEXT NOT NULL
);
CREATE INDEX former_names_by_present ON former_names (renamed_to);

-- Files that were removed from a run whose record is still here.
CREATE TABLE removed_files (
    run BIGINT NOT NULL,
    kind TEXT NOT NULL,  -- 'scratch' or 'logs'
    reopened DOUBLE PRECISION,  -- the run's at the time, so that a later retry can be told
    PRIMARY KEY (run, kind)
);

-- Format 1 removed a successful run's scratch folder without a note. The best sign of its use is the variable's name.
INSERT INTO removed_files (run, kind, reopened)
SELECT id, 'scratch', reopened FROM runs
WHERE state = 'success' AND definition IN (SELECT digest FROM definitions WHERE body LIKE '%FLOWRUN_RUN_DIR%');

-- Ranges of slots, both ends included, that succeeded in runs which have been pruned.
CREATE TABLE pruned_slots (
    job TEXT NOT NULL,
    first_slot DOUBLE PRECISION NOT NULL,
    last_slot DOUBLE PRECISION NOT NULL,
    guessed BOOLEAN NOT NULL  -- it holds only for the slots in it that have no record
);
CREATE INDEX pruned_slots_by_job ON pruned_slots (job);

-- Format 1 pruned without a note too, but it left gaps in the ids, and never touched a job's last 20 runs or its
-- latest successful slot. A run from a gap may have been any job's, for any slot up to the time of the next run.
CREATE TABLE id_gaps (
    next_id BIGINT PRIMARY KEY,
    created DOUBLE PRECISION NOT NULL
);
INSERT INTO id_gaps (next_id, created)
SELECT id, created FROM runs WHERE id > 1 AND NOT EXISTS (SELECT 1 FROM runs earlier WHERE earlier.id = runs.id - 1);
INSERT INTO pruned_slots (job, first_slot, last_slot, guessed)
SELECT job, -1e18, CASE WHEN created < latest THEN created ELSE latest END, TRUE
FROM (SELECT job, max(slot) AS latest FROM runs WHERE state = 'success' AND slot IS NOT NULL GROUP BY job) known
JOIN id_gaps ON next_id = (
    SELECT max(next_id) FROM id_gaps
    WHERE next_id <= (SELECT id FROM runs WHERE runs.job = known.job ORDER BY id DESC LIMIT 1 OFFSET 19)
);
DROP TABLE id_gaps;

-- Why a worker cannot fetch from its queues, for as long as it cannot.
ALTER TABLE workers ADD COLUMN error TEXT;
