-- A run that goes through the providers' batch APIs, from its start until it is complete.
CREATE TABLE batch_runs (
    run INTEGER PRIMARY KEY,
    deadline_at REAL
);

-- Written before the provider hears of the batch, so that one whose id we never got can be looked for.
CREATE TABLE batches (
    token TEXT PRIMARY KEY,                 -- our name for it, which is in every request's custom_id
    run INTEGER NOT NULL,
    model TEXT NOT NULL,
    endpoint TEXT NOT NULL,
    size INTEGER NOT NULL,
    created_at REAL NOT NULL,
    id TEXT,                                -- the provider's
    state TEXT NOT NULL DEFAULT 'pending'   -- pending, collected, closed (and deleted at the provider)
) WITHOUT ROWID;

-- A batch run's model calls. Cases are evaluated again after each wave and must meet the same replies,
-- whatever the cache does.
CREATE TABLE batch_calls (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    key TEXT NOT NULL,                      -- the cache's
    state TEXT NOT NULL,                    -- queued, sent, batched (answered so), live (to be asked so), asked
    model TEXT,
    role TEXT,
    name TEXT,
    batch TEXT,
    reserved_usd REAL NOT NULL DEFAULT 0,
    error TEXT,
    UNIQUE (run, key)
);
CREATE INDEX queued_calls ON batch_calls (run, model) WHERE state = 'queued';
CREATE INDEX calls_of_batch ON batch_calls (batch) WHERE batch IS NOT NULL;

-- Apart from the calls, since SQLite writes a whole row again whenever its state changes.
CREATE TABLE batch_bodies (number INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE batch_replies (number INTEGER PRIMARY KEY, reply TEXT NOT NULL);

CREATE TRIGGER delete_batch_call AFTER DELETE ON batch_calls BEGIN
    DELETE FROM batch_bodies WHERE number = OLD.number;
    DELETE FROM batch_replies WHERE number = OLD.number;
END;

-- Who has been counted for which reply, so that meeting it again is not a saving.
CREATE TABLE batch_uses (
    run INTEGER NOT NULL,
    use TEXT NOT NULL,
    PRIMARY KEY (run, use)
) WITHOUT ROWID;

CREATE TRIGGER end_batch_run AFTER DELETE ON batch_runs BEGIN
    DELETE FROM batch_calls WHERE run = OLD.run;
    DELETE FROM batch_uses WHERE run = OLD.run;
END;

CREATE TRIGGER delete_batches AFTER DELETE ON runs BEGIN
    DELETE FROM batch_runs WHERE run = OLD.key;
    DELETE FROM batches WHERE run = OLD.key;
END
