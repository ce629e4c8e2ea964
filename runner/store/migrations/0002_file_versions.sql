-- Files are remembered by path and version, with the task or job whose statement names them.
ALTER TABLE summaries ADD COLUMN files TEXT;
ALTER TABLE jobs RENAME COLUMN matches TO rearmed;
UPDATE jobs SET rearmed = '[]';
ALTER TABLE jobs ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN repeats BIGINT;
