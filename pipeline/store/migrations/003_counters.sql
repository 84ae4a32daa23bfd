-- What /metrics reads, kept in the same transaction as the results: by trial_counts.py for trials, where a
-- trigger would slow every run, and by triggers for the rest. Nothing here is removed with a run, so counters
-- never fall, and a scrape costs the same however many runs and cases there are.

CREATE INDEX running_runs ON runs (key) WHERE phase = 'running';

CREATE TABLE trial_counts (
    suite TEXT NOT NULL,
    target TEXT NOT NULL,
    status TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (suite, target, status)
) WITHOUT ROWID;

-- Trials that wait for a batch, and are counted once they no longer do.
CREATE TABLE waiting_trials (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    target TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    counted_as TEXT NOT NULL,               -- before the wait; '' if never
    PRIMARY KEY (run, position, target, repeat)
) WITHOUT ROWID;

-- What is still transient when the run is finished was no wait.
CREATE TRIGGER end_all_waits AFTER UPDATE OF phase ON runs WHEN NEW.phase = 'finished' BEGIN
    INSERT INTO trial_counts
    SELECT NEW.suite, target, status, count(*)
    FROM waiting_trials CROSS JOIN trials USING (run, position, target, repeat)
    WHERE run = NEW.key AND NOT NEW.scratch AND (status = 'error' OR status != counted_as) GROUP BY 2, 3
    ON CONFLICT (suite, target, status) DO UPDATE SET count = count + excluded.count;
    DELETE FROM waiting_trials WHERE run = NEW.key;
END;

CREATE TRIGGER drop_waits AFTER DELETE ON runs BEGIN
    DELETE FROM waiting_trials WHERE run = OLD.key;
END;

CREATE TABLE spend_counts (
    suite TEXT NOT NULL,
    role TEXT NOT NULL,
    name TEXT NOT NULL,
    model TEXT NOT NULL,
    field TEXT NOT NULL,                    -- of Spend, or the upper bound of a latency bucket
    amount REAL NOT NULL,
    PRIMARY KEY (suite, role, name, model, field)
) WITHOUT ROWID;

-- A procedure, in effect: inserting a process's old and new totals here adds their difference.
CREATE VIEW spend_changes (run, old_totals, new_totals) AS SELECT NULL, NULL, NULL WHERE 0;

CREATE TRIGGER count_spend INSTEAD OF INSERT ON spend_changes BEGIN
    INSERT INTO spend_counts
    SELECT (SELECT suite FROM runs WHERE key = NEW.run), json_extract(part.value, '$.role'),
        json_extract(part.value, '$.name'), json_extract(part.value, '$.model'), item.key, sum(sign * item.atom)
    FROM (SELECT NEW.new_totals AS totals, 1 AS sign UNION ALL SELECT NEW.old_totals, -1),
        json_each(totals) AS part, json_tree(part.value) AS item
    WHERE item.type IN ('integer', 'real') AND item.atom > 0 AND item.key != 'oldest_cached_at'
    GROUP BY 2, 3, 4, 5 HAVING sum(sign * item.atom) > 0
    ON CONFLICT (suite, role, name, model, field) DO UPDATE SET amount = amount + excluded.amount;
END;

-- A run that is being loaded from a file was paid for elsewhere.
CREATE TRIGGER count_first_spend AFTER INSERT ON spend
WHEN (SELECT phase FROM runs WHERE key = NEW.run) != 'loading' BEGIN
    INSERT INTO spend_changes VALUES (NEW.run, '[]', NEW.totals);
END;

CREATE TRIGGER count_more_spend AFTER UPDATE OF totals ON spend WHEN NEW.totals != OLD.totals BEGIN
    INSERT INTO spend_changes VALUES (NEW.run, OLD.totals, NEW.totals);
END;

CREATE TABLE run_counts (
    suite TEXT NOT NULL,
    verdict TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (suite, verdict)
) WITHOUT ROWID;

CREATE TRIGGER count_run AFTER UPDATE OF verdict ON runs
WHEN NEW.verdict IS NOT NULL AND OLD.verdict IS NULL AND NOT OLD.scratch BEGIN
    INSERT INTO run_counts VALUES (NEW.suite, NEW.verdict, 1)
    ON CONFLICT (suite, verdict) DO UPDATE SET count = count + 1;
END;

-- Neither a narrowed run, nor a rescore, nor resuming or pruning an old run may hide the latest failure.
CREATE TABLE last_runs (
    suite TEXT NOT NULL,
    selection TEXT NOT NULL,                -- all, partial
    run INTEGER NOT NULL,
    passed_at REAL,                         -- of this run or an earlier one
    summary TEXT NOT NULL,
    PRIMARY KEY (suite, selection)
);

CREATE TRIGGER keep_last_run AFTER UPDATE OF summary ON runs
WHEN NEW.summary IS NOT NULL AND NOT OLD.scratch AND json_extract(NEW.spec, '$.outputs_from') IS NULL BEGIN
    INSERT INTO last_runs VALUES (
        NEW.suite,
        iif(coalesce(json_extract(NEW.spec, '$.selection'), '{}') = '{}', 'all', 'partial'),
        NEW.key,
        iif(NEW.verdict = 'passed', NEW.finished_at, NULL),
        -- No more than the gauges need: cases' text must go when the run is pruned.
        json_object(
            'status', json_extract(NEW.summary, '$.status'),
            'started_at', NEW.started_at,
            'finished_at', NEW.finished_at,
            'cost_usd', json_extract(NEW.summary, '$.usage.cost_usd'),
            'targets', json_extract(NEW.summary, '$.targets'),
            'slices', json((
                SELECT json_group_array(json(value)) FROM json_each(NEW.summary, '$.slices')
                WHERE json_extract(value, '$.tag') IS NULL
            )),
            'gates', json_extract(NEW.summary, '$.gates'),
            'audits', json_extract(NEW.summary, '$.audits')
        )
    )
    ON CONFLICT (suite, selection) DO UPDATE
    SET run = excluded.run, summary = excluded.summary, passed_at = coalesce(excluded.passed_at, passed_at)
    WHERE excluded.run >= run;
END
