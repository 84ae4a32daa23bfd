CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    file TEXT NOT NULL,
    suite TEXT NOT NULL,
    cron TEXT NOT NULL,
    timezone TEXT NOT NULL,
    baseline TEXT,                          -- the id of the run that the schedule names
    next_due REAL NOT NULL                  -- the first slot that has not fired
) WITHOUT ROWID;

CREATE TABLE slots (
    schedule TEXT NOT NULL,
    slot REAL NOT NULL,
    run_id TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    retry_at REAL NOT NULL DEFAULT 0,
    lost_usd REAL NOT NULL DEFAULT 0,  -- paid by attempts that ended before their run was kept
    report TEXT,                            -- JSON, as a webhook gets it
    delivery TEXT,                          -- 'sent', or why the webhook did not take the report
    closed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (schedule, slot)
) WITHOUT ROWID;

CREATE UNIQUE INDEX open_slots ON slots (schedule) WHERE NOT closed;

-- A target was seen to change, so replies that it gave before this time are not reused.
CREATE TABLE refreshes (
    suite TEXT NOT NULL,
    target TEXT NOT NULL,
    since REAL NOT NULL,
    PRIMARY KEY (suite, target)
) WITHOUT ROWID
