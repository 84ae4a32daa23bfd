CREATE TABLE runs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    suite TEXT NOT NULL,
    suite_path TEXT NOT NULL,
    phase TEXT NOT NULL,                    -- loading, running, stopped, finished
    scratch INTEGER NOT NULL DEFAULT 0,     -- made for one command, and no part of the history
    pinned INTEGER NOT NULL DEFAULT 0,
    cancelled INTEGER NOT NULL DEFAULT 0,   -- a request to whoever drives the run
    sound INTEGER NOT NULL DEFAULT 0,       -- complete, and failed no gate: fit to be a baseline
    started_at REAL NOT NULL,
    finished_at REAL,
    stop_reason TEXT,
    verdict TEXT,
    progress TEXT,
    spec TEXT NOT NULL,
    summary TEXT
);

CREATE TABLE cases (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    dataset TEXT NOT NULL,
    id TEXT NOT NULL,
    line INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run, position),
    UNIQUE (run, dataset, id)
);

-- One narrow row per case, so that scheduling and aggregation read no text.
CREATE TABLE outcomes (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    state TEXT NOT NULL DEFAULT 'missing',  -- missing, transient, errored, settled
    profile TEXT NOT NULL,
    outcome TEXT,
    strong TEXT,                            -- scorers that the strong judge must decide, each with the cause
    PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE trials (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    target TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    status TEXT NOT NULL,
    scores TEXT NOT NULL,
    output TEXT NOT NULL,
    PRIMARY KEY (run, position, target, repeat)
);

-- The totals of each process that worked on a run.
CREATE TABLE spend (
    run INTEGER NOT NULL,
    source TEXT NOT NULL,
    calls INTEGER NOT NULL,
    totals TEXT NOT NULL,
    PRIMARY KEY (run, source)
) WITHOUT ROWID;
