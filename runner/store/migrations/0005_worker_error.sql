-- Why a worker cannot fetch from its queues, for as long as it cannot.
ALTER TABLE workers ADD COLUMN error TEXT;
