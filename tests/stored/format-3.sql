BEGIN TRANSACTION;
CREATE TABLE counters (
    revision BIGINT NOT NULL,
    next_run BIGINT NOT NULL,
    serial BIGINT NOT NULL,
    clock DOUBLE PRECISION NOT NULL DEFAULT 0,  -- the latest time of any commit
    distrusted_until DOUBLE PRECISION NOT NULL DEFAULT 0  -- no pruning by age before this
);
INSERT INTO "counters" VALUES(17,9,38,1.89375840056006813048e+09,1.89406440502381110194e+09);
CREATE TABLE definitions (
    digest TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
INSERT INTO "definitions" VALUES('2b35a1a037c337af47f8baa7106bb269','{"version":1,"workflow":{"name":"follower","file":"/PROJECT/follower.yaml","tasks":[{"name":"t","run":"exit 3"}],"jobs":[{"name":"follower","workflow":"follower","tasks":["t"],"trigger":"after_success(''sales/'')","when":"after_success(''sales/'')"}],"variables":[],"links":["sales"],"params":{}}}');
INSERT INTO "definitions" VALUES('9c0911f122dd577b2d3570e22f1f98f2','{"version":1,"workflow":{"name":"held","file":"/PROJECT/held.yaml","tasks":[{"name":"first","run":"echo kept","output":"text"},{"name":"second","run":"echo $X","output":"text","approval":"Go on","env":{"X":"${{ outputs.first }}"},"needs":["first"]}],"jobs":[{"name":"held","workflow":"held","tasks":["first","second"],"rule":"{\"rule\": {\"immediately\": \"true\"}, \"timezone\": \"UTC\"}"}],"variables":[],"links":[],"params":{}}}');
INSERT INTO "definitions" VALUES('62a7fdccb51aa4376bee9041f1b961c6','{"version":1,"workflow":{"name":"helper","file":"/PROJECT/helper.yaml","tasks":[{"name":"t","run":"true"}],"jobs":[{"name":"helper","workflow":"helper","tasks":["t"]}],"variables":[],"links":[],"params":{}}}');
INSERT INTO "definitions" VALUES('17087ac32d6a96995c4c90d640d87ca9','{"version":1,"workflow":{"name":"paused","file":"/PROJECT/paused.yaml","tasks":[{"name":"t","run":"true"}],"jobs":[{"name":"paused","workflow":"paused","tasks":["t"],"rule":"{\"rule\": {\"every\": \"hour\"}, \"timezone\": \"UTC\"}"}],"variables":[],"links":[],"params":{}}}');
INSERT INTO "definitions" VALUES('b09075f9bac3ab2722ac4840fca8014f','{"version":1,"workflow":{"name":"sales","file":"/PROJECT/sales.yaml","tasks":[{"name":"list","run":"echo [1,2]","output":"json"},{"name":"each","run":"test $FLOWRUN_ATTEMPT = 2","foreach":"${{ outputs.list }}","pool":"db","needs":["list"],"retry":{"times":1,"delay":0.0}},{"name":"child","workflow":"helper","needs":["each"]}],"jobs":[{"name":"sales","workflow":"sales","tasks":["list","each","child"],"rule":"{\"rule\": {\"at\": \"02:00\", \"every\": \"day\"}, \"timezone\": \"Europe/Berlin\"}","timezone":"Europe/Berlin"}],"timezone":"Europe/Berlin","variables":[],"params":{"region":{"default":"eu"}},"pools":{"db":1},"links":["helper"]}}');
INSERT INTO "definitions" VALUES('fedfb4d4a35ec5e0facd77d6328d74ba','{"version":1,"workflow":{"name":"watcher","file":"/PROJECT/watcher.yaml","tasks":[{"name":"t","run":"true"}],"jobs":[{"name":"watcher","workflow":"watcher","tasks":["t"],"trigger":"file_changed(''inbox/*'')","when":"file_changed(''inbox/*'')"}],"variables":[],"links":[],"renamed_from":["looker"],"params":{}}}');
CREATE TABLE earlier_attempts (
    run BIGINT NOT NULL,
    task TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    reason TEXT NOT NULL,
    exit_code INTEGER,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION, reason_data TEXT,
    PRIMARY KEY (run, task, attempt)
) WITHOUT ROWID;
INSERT INTO "earlier_attempts" VALUES(2,'each/0',1,'exit code 1',1,1.89345960545174574847e+09,1.89345960548353958131e+09,NULL);
INSERT INTO "earlier_attempts" VALUES(2,'each/1',1,'exit code 1',1,1.89345960551185631751e+09,1.89345960551587295522e+09,NULL);
INSERT INTO "earlier_attempts" VALUES(6,'each/0',1,'exit code 1',1,1.89375840046503615384e+09,1.8937584004783372879e+09,NULL);
INSERT INTO "earlier_attempts" VALUES(6,'each/1',1,'exit code 1',1,1.89375840049310040476e+09,1.89375840050707411766e+09,NULL);
CREATE TABLE findings (
    carrier TEXT NOT NULL,
    term TEXT NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    finding TEXT NOT NULL,
    PRIMARY KEY (carrier, term)
);
INSERT INTO "findings" VALUES('watcher/','file_changed(''inbox/*'')',1.89375840046503615384e+09,'{"holds": false, "error": null}');
CREATE TABLE former_names (
    name TEXT PRIMARY KEY,
    renamed_to TEXT NOT NULL
);
INSERT INTO "former_names" VALUES('looker','watcher');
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
    rearmed TEXT NOT NULL
, repeats INTEGER NOT NULL DEFAULT 0);
INSERT INTO "jobs" VALUES('paused',1.79908414785046100615e+09,1.79908414785046100615e+09,'[[1799084147.850461, null]]',NULL,0.0,0,NULL,1,0,NULL,0,0,NULL,'[]',0);
INSERT INTO "jobs" VALUES('follower',1893459599.999,1893459599.999,'[[1893459599.999, null]]',NULL,0.0,0,NULL,0,0,1.89375840053478837008e+09,33,0,NULL,'[]',0);
INSERT INTO "jobs" VALUES('held',1893459599.999,1893459599.999,'[[1893459599.999, "{\"rule\": {\"immediately\": \"true\"}, \"timezone\": \"UTC\"}"]]','{"rule": {"immediately": "true"}, "timezone": "UTC"}',1893459599.999,1,'bf580e33-e581-4315-ac41-86aa016df651',0,0,NULL,0,0,NULL,'[]',0);
INSERT INTO "jobs" VALUES('helper',1893459599.999,1893459599.999,'[[1893459599.999, null]]',NULL,0.0,0,NULL,0,0,NULL,0,0,NULL,'[]',0);
INSERT INTO "jobs" VALUES('sales',1893459599.999,1893718800.0,'[[1893459599.999, "{\"rule\": {\"at\": \"02:00\", \"every\": \"day\"}, \"timezone\": \"Europe/Berlin\"}"]]','{"rule": {"at": "02:00", "every": "day"}, "timezone": "Europe/Berlin"}',1893459599.999,0,NULL,0,0,NULL,0,0,NULL,'[]',0);
INSERT INTO "jobs" VALUES('watcher',1893459599.999,1893459599.999,'[[1893459599.999, null]]',NULL,0.0,0,NULL,0,0,NULL,0,0,NULL,'[]',0);
CREATE TABLE last_good (
    file TEXT PRIMARY KEY,
    definition TEXT NOT NULL
);
INSERT INTO "last_good" VALUES('follower.yaml','2b35a1a037c337af47f8baa7106bb269');
INSERT INTO "last_good" VALUES('held.yaml','9c0911f122dd577b2d3570e22f1f98f2');
INSERT INTO "last_good" VALUES('helper.yaml','62a7fdccb51aa4376bee9041f1b961c6');
INSERT INTO "last_good" VALUES('paused.yaml','17087ac32d6a96995c4c90d640d87ca9');
INSERT INTO "last_good" VALUES('sales.yaml','b09075f9bac3ab2722ac4840fca8014f');
INSERT INTO "last_good" VALUES('watcher.yaml','fedfb4d4a35ec5e0facd77d6328d74ba');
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
CREATE TABLE log_pieces (
    run BIGINT NOT NULL,
    number INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    start BIGINT NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (run, number, attempt, start)
);
CREATE TABLE migrations (name TEXT PRIMARY KEY);
INSERT INTO "migrations" VALUES('0001_first.sql');
INSERT INTO "migrations" VALUES('0002_files_renames_pruning.sql');
INSERT INTO "migrations" VALUES('0003_orders_and_reason_data.sql');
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
CREATE TABLE owners (
    name TEXT PRIMARY KEY,
    expires DOUBLE PRECISION NOT NULL,
    dead BOOLEAN NOT NULL
);
CREATE TABLE pruned_slots (
    job TEXT NOT NULL,
    first_slot DOUBLE PRECISION NOT NULL,
    last_slot DOUBLE PRECISION NOT NULL,
    guessed BOOLEAN NOT NULL  -- it holds only for the slots in it that have no record
);
CREATE TABLE queue_migrations (
    name TEXT PRIMARY KEY
);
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
    output BLOB
);
CREATE TABLE removed_files (
    run BIGINT NOT NULL,
    kind TEXT NOT NULL,  -- 'scratch' or 'logs'
    reopened DOUBLE PRECISION,  -- the run's at the time, so that a later retry can be told
    PRIMARY KEY (run, kind)
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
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
, repeats BIGINT, behind BIGINT, reason_data TEXT);
INSERT INTO "runs" VALUES(1,'held','held','immediately','UTC',1.89345960508812594415e+09,1893459605.0,1,NULL,NULL,'running','going on where it was left',1.89345960508812594415e+09,NULL,NULL,'2108-70145e6c',NULL,'9c0911f122dd577b2d3570e22f1f98f2',0,NULL,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(2,'sales','sales','schedule','Europe/Berlin',1.89345960508812594415e+09,1893459600.0,1,NULL,1893373200.0,'success','3 tasks succeeded',1.89345960508812594415e+09,1.89345960554801940912e+09,NULL,'1667-cbe8849a',NULL,'b09075f9bac3ab2722ac4840fca8014f',0,NULL,NULL,NULL,NULL,'{"region": "eu"}',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(3,'helper','helper','child','Europe/Berlin',1.89345960553180789947e+09,NULL,1,NULL,1893373200.0,'success','1 task succeeded',1.89345960553180789947e+09,1.89345960554801940912e+09,NULL,'1667-cbe8849a',NULL,'62a7fdccb51aa4376bee9041f1b961c6',0,NULL,NULL,NULL,NULL,NULL,1,2,1893459600.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(4,'follower','follower','statement','UTC',1.89345960554801940912e+09,1893459605.0,1,NULL,NULL,'failed','''t'' failed: exit code 3',1.89345960554801940912e+09,1.89345960555892157545e+09,NULL,'1667-cbe8849a',NULL,'2b35a1a037c337af47f8baa7106bb269',0,NULL,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(5,'sales','sales','schedule','Europe/Berlin',1.89375840010007405285e+09,1893546000.0,2,1893632400.0,NULL,'missed','2 slots, up to 2030-01-03T02:00:00+01:00: no scheduler was running, and a later slot was due (catchup: latest)',NULL,1.89375840010007405285e+09,NULL,'2108-70145e6c',NULL,'b09075f9bac3ab2722ac4840fca8014f',0,NULL,NULL,1893718800.0,NULL,'{"region": "eu"}',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(6,'sales','sales','catchup','Europe/Berlin',1.89375840010007405285e+09,1893718800.0,1,NULL,1893632400.0,'success','3 tasks succeeded',1.89375840010007405285e+09,1.89375840053478837008e+09,NULL,'2108-70145e6c',NULL,'b09075f9bac3ab2722ac4840fca8014f',0,NULL,NULL,NULL,NULL,'{"region": "eu"}',1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(7,'helper','helper','child','Europe/Berlin',1.89375840051733541485e+09,NULL,1,NULL,1893632400.0,'success','1 task succeeded',1.89375840051733541485e+09,1.89375840053478837008e+09,NULL,'2108-70145e6c',NULL,'62a7fdccb51aa4376bee9041f1b961c6',0,NULL,NULL,NULL,NULL,NULL,1,6,1893718800.0,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(8,'follower','follower','statement','UTC',1.89375840053478837008e+09,1893758400.0,1,NULL,1893459605.0,'failed','''t'' failed: exit code 3',1.89375840053478837008e+09,1.89375840056006813048e+09,NULL,'2108-70145e6c',NULL,'2b35a1a037c337af47f8baa7106bb269',0,NULL,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE standbys (
    name TEXT PRIMARY KEY,
    host TEXT NOT NULL,
    pid BIGINT NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION NOT NULL
);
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
, files TEXT, handled_until DOUBLE PRECISION) WITHOUT ROWID;
INSERT INTO "summaries" VALUES('follower/',38,1.89375840053478837008e+09,35,8,1.89375840056006813048e+09,38,8,'failure',1893758400.0,NULL,0,1.89375840056006813048e+09,38,NULL,NULL,NULL);
INSERT INTO "summaries" VALUES('follower/t',37,1.89375840053478837008e+09,36,8,1.89375840055748605721e+09,37,8,'failure',1893758400.0,NULL,0,1.89375840055748605721e+09,37,NULL,NULL,NULL);
INSERT INTO "summaries" VALUES('held/',1,1.89345960508812594415e+09,1,1,NULL,0,NULL,NULL,NULL,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "summaries" VALUES('held/first',5,1.89345960508812594415e+09,3,1,1.89345960541009497649e+09,5,1,'success',1893459605.0,1.89345960541009497649e+09,5,NULL,0,1893459605.0,NULL,NULL);
INSERT INTO "summaries" VALUES('helper/',31,1.89375840051733541485e+09,28,7,1.89375840053478837008e+09,31,7,'success',NULL,1.89375840053478837008e+09,31,NULL,0,NULL,NULL,NULL);
INSERT INTO "summaries" VALUES('helper/t',30,1.89375840051733541485e+09,29,7,1.89375840053437376024e+09,30,7,'success',NULL,1.89375840053437376024e+09,30,NULL,0,1893718800.0,NULL,NULL);
INSERT INTO "summaries" VALUES('sales/',33,1.89375840010007405285e+09,22,6,1.89375840053478837008e+09,33,6,'success',1893718800.0,1.89375840053478837008e+09,33,NULL,0,NULL,NULL,NULL);
INSERT INTO "summaries" VALUES('sales/child',32,1.89375840051733541485e+09,27,6,1.89375840053478837008e+09,32,6,'success',1893718800.0,1.89375840053478837008e+09,32,NULL,0,1893718800.0,NULL,NULL);
INSERT INTO "summaries" VALUES('sales/each',26,1.89375840046503615384e+09,25,6,1.89375840051733541485e+09,26,6,'success',1893718800.0,1.89375840051733541485e+09,26,NULL,0,1893718800.0,NULL,NULL);
INSERT INTO "summaries" VALUES('sales/list',24,1.89375840010007405285e+09,23,6,1.89375840039192438121e+09,24,6,'success',1893718800.0,1.89375840039192438121e+09,24,NULL,0,1893718800.0,NULL,NULL);
INSERT INTO "summaries" VALUES('watcher/',8,NULL,0,NULL,NULL,0,NULL,NULL,NULL,NULL,0,NULL,0,NULL,'{"when file_changed cc21f67dd092dc108753": {}}',NULL);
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
    pool TEXT, reason_data TEXT,
    PRIMARY KEY (run, name)
) WITHOUT ROWID;
INSERT INTO "tasks" VALUES(1,'first',0,'success','exit code 0',1,0,1.89345960508812594415e+09,1.89345960541009497649e+09,NULL,'e8061d74e9984803',NULL,NULL,1,0,0,NULL,'"kept"',NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(1,'second',1,'waiting','waiting for approval: Go on',0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(2,'child',2,'success','run 3 ended well',1,0,1.89345960553180789947e+09,1.89345960554801940912e+09,NULL,NULL,NULL,NULL,1,0,0,NULL,'{}',NULL,3,NULL,NULL);
INSERT INTO "tasks" VALUES(2,'each',1,'success','2 items succeeded',0,NULL,1.89345960545174574847e+09,1.89345960553180789947e+09,NULL,NULL,NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(2,'each/0',3,'success','exit code 0',2,0,1.8934596054852371216e+09,1.89345960551095342638e+09,NULL,'e8061d74e9984803',NULL,NULL,0,0,0,'1',NULL,NULL,NULL,'db',NULL);
INSERT INTO "tasks" VALUES(2,'each/1',4,'success','exit code 0',2,0,1.89345960551724553106e+09,1.89345960553067684164e+09,NULL,'e8061d74e9984803',NULL,NULL,0,0,0,'2',NULL,NULL,NULL,'db',NULL);
INSERT INTO "tasks" VALUES(2,'list',0,'success','exit code 0',1,0,1.89345960508812594415e+09,1.89345960541039705273e+09,NULL,'e8061d74e9984803',NULL,NULL,1,0,0,NULL,'[1,2]',NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(3,'t',0,'success','exit code 0',1,0,1.89345960553180789947e+09,1893459605.54684,NULL,'e8061d74e9984803',NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(4,'t',0,'failed','exit code 3',1,3,1.89345960554801940912e+09,1.8934596055567576885e+09,NULL,'e8061d74e9984803',NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(6,'child',2,'success','run 7 ended well',1,0,1.89375840051733541485e+09,1.89375840053478837008e+09,NULL,NULL,NULL,NULL,1,0,0,NULL,'{}',NULL,7,NULL,NULL);
INSERT INTO "tasks" VALUES(6,'each',1,'success','2 items succeeded',0,NULL,1.89375840046503615384e+09,1.89375840051733541485e+09,NULL,NULL,NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(6,'each/0',3,'success','exit code 0',2,0,1.89375840047994804379e+09,1.89375840049267101291e+09,NULL,'063647853d675a32',NULL,NULL,0,0,0,'1',NULL,NULL,NULL,'db',NULL);
INSERT INTO "tasks" VALUES(6,'each/1',4,'success','exit code 0',2,0,1.8937584005099608899e+09,1.89375840051684713356e+09,NULL,'063647853d675a32',NULL,NULL,0,0,0,'2',NULL,NULL,NULL,'db',NULL);
INSERT INTO "tasks" VALUES(6,'list',0,'success','exit code 0',1,0,1.89375840010007405285e+09,1.89375840039192438121e+09,NULL,'063647853d675a32',NULL,NULL,1,0,0,NULL,'[1,2]',NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(7,'t',0,'success','exit code 0',1,0,1.89375840051733541485e+09,1.89375840053437376024e+09,NULL,'063647853d675a32',NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "tasks" VALUES(8,'t',0,'failed','exit code 3',1,3,1.89375840053478837008e+09,1.89375840055748605721e+09,NULL,'063647853d675a32',NULL,NULL,1,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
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
, error TEXT);
CREATE INDEX jobs_paused ON jobs (name) WHERE paused;
CREATE UNIQUE INDEX runs_claim ON runs (job, slot) WHERE cause IN ('schedule', 'catchup');
CREATE INDEX runs_by_slot ON runs (job, slot, id);
CREATE INDEX runs_by_job ON runs (job, id);
CREATE INDEX runs_by_workflow ON runs (workflow, id);
CREATE INDEX runs_started_by_slot ON runs (job, slot, state) WHERE started IS NOT NULL;
CREATE INDEX runs_started_by_job ON runs (job, id) WHERE started IS NOT NULL;
CREATE INDEX runs_started_by_workflow ON runs (workflow, id) WHERE started IS NOT NULL;
CREATE INDEX runs_by_definition ON runs (definition);
CREATE INDEX runs_with_sources ON runs (id) WHERE sources IS NOT NULL AND state <> 'success';
CREATE UNIQUE INDEX runs_by_request ON runs (request_key) WHERE request_key IS NOT NULL;
CREATE INDEX runs_by_time ON runs (job, (coalesce(reopened, started, slot, created)));
CREATE INDEX runs_by_state ON runs (state, id) WHERE state <> 'success';
CREATE INDEX runs_unfinished ON runs (id) WHERE ended IS NULL;
CREATE INDEX tasks_in_pools ON tasks (run, pool) WHERE pool IS NOT NULL AND state = 'running';
CREATE INDEX tasks_blocked ON tasks (blocked_by) WHERE blocked_by IS NOT NULL;
CREATE INDEX summaries_by_serial ON summaries (serial);
CREATE INDEX former_names_by_present ON former_names (renamed_to);
CREATE INDEX pruned_slots_by_job ON pruned_slots (job);
CREATE UNIQUE INDEX orders_once ON orders (kind, run, task, arguments) WHERE refusal IS NULL;
COMMIT;
