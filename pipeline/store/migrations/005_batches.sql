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
    reply TEXT,
    body BLOB,
    UNIQUE (run, key)
);
CREATE INDEX queued_calls ON batch_calls (run, model) WHERE state = 'queued';
CREATE INDEX calls_of_batch ON batch_calls (batch) WHERE batch IS NOT NULL;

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
