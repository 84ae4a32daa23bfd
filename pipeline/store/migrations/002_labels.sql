-- Nothing here refers to a run: labels outlive the runs that they were given on.

-- What was put before people: one output, and one question about it.
CREATE TABLE review_items (
    id TEXT PRIMARY KEY,                    -- a hash of the suite's name, the question and all that was shown
    suite TEXT NOT NULL,
    case_id TEXT NOT NULL,                  -- finds the output in any run without a scan
    scorer TEXT NOT NULL,                   -- '' for the output as a whole
    criteria TEXT NOT NULL,                 -- a hash of the criteria that it was last shown with
    drawn INTEGER NOT NULL                  -- it has been part of a random sample
) WITHOUT ROWID;

CREATE TABLE labels (
    suite TEXT NOT NULL,
    item TEXT NOT NULL,
    person TEXT NOT NULL,
    label TEXT NOT NULL,                    -- pass, fail
    note TEXT NOT NULL,
    criteria TEXT NOT NULL,
    labelled_at REAL NOT NULL,
    PRIMARY KEY (suite, item, person)
) WITHOUT ROWID;

-- Why the judge and people disagreed on an item.
CREATE TABLE disagreements (
    item TEXT PRIMARY KEY,
    cause TEXT NOT NULL,                    -- judge wrong, label wrong, rubric unclear
    note TEXT NOT NULL
) WITHOUT ROWID;
