package store

// migrations[n] takes the schema from version n to n+1. Add to the list; never edit an entry.
var migrations = []string{`
	CREATE TABLE runs (
		number     INTEGER PRIMARY KEY,
		id         TEXT NOT NULL UNIQUE,
		repository TEXT NOT NULL,
		status     TEXT NOT NULL,
		owner      TEXT NOT NULL, -- the work folder of the process that runs it
		applied_at INTEGER,       -- nanoseconds
		token      TEXT,          -- of the last apply or undo that was committed
		record     BLOB NOT NULL, -- Run, as JSON
		settings   BLOB NOT NULL, -- run.Settings, as JSON
		plan       BLOB           -- apply.Plan, while the run is applied
	) STRICT;
	CREATE INDEX runs_by_repository ON runs (repository, number);
	CREATE INDEX runs_running ON runs (owner) WHERE status = 'running';
	CREATE TABLE trust (
		repository TEXT NOT NULL,
		digest     TEXT NOT NULL,
		PRIMARY KEY (repository, digest)
	) STRICT;`,
	`ALTER TABLE runs ADD COLUMN receipt BLOB;`, `
	ALTER TABLE runs ADD COLUMN submission BLOB; -- Submission, as JSON, until the run starts
	ALTER TABLE runs ADD COLUMN submission_key TEXT; -- a digest of its idempotency key, then one of itself
	CREATE UNIQUE INDEX runs_by_key ON runs (substr(submission_key, 1, 64)) WHERE submission_key NOT NULL;
	-- A list is read from the index of these alone, so its time does not grow with the size of the records.
	ALTER TABLE runs ADD COLUMN part_of     TEXT    AS (coalesce(CAST(record AS TEXT) ->> 'part_of', ''));
	ALTER TABLE runs ADD COLUMN kind        TEXT    AS (coalesce(CAST(record AS TEXT) ->> 'kind', ''));
	ALTER TABLE runs ADD COLUMN subject     TEXT    AS (substr(coalesce(CAST(record AS TEXT) ->> 'subject', ''), 1, 160));
	ALTER TABLE runs ADD COLUMN agent       TEXT    AS (coalesce(CAST(record AS TEXT) ->> '$.agent.name', ''));
	ALTER TABLE runs ADD COLUMN started_at  INTEGER AS (coalesce(unixepoch(CAST(record AS TEXT) ->> 'started_at'), 0));
	ALTER TABLE runs ADD COLUMN duration_ms INTEGER AS (coalesce(CAST(record AS TEXT) ->> 'duration_ms', 0));
	ALTER TABLE runs ADD COLUMN files       INTEGER AS (coalesce(json_array_length(CAST(record AS TEXT), '$.files'), 0));
	ALTER TABLE runs ADD COLUMN parts       INTEGER AS (coalesce(json_array_length(CAST(record AS TEXT), '$.tasks'), json_array_length(CAST(record AS TEXT), '$.attempts'), 0));
	CREATE INDEX runs_listed ON runs (part_of, number, repository, id, status, kind, subject, agent, started_at, duration_ms, files, parts);
	CREATE INDEX runs_by_status ON runs (status, repository, part_of);
	CREATE TABLE decisions (
		number INTEGER PRIMARY KEY,
		run    TEXT NOT NULL,
		record BLOB NOT NULL -- Decision, as JSON
	) STRICT;
	CREATE INDEX decisions_by_run ON decisions (run);
	CREATE TABLE pairing (
		one    INTEGER PRIMARY KEY CHECK (one = 1),
		record BLOB NOT NULL -- Pairing, as JSON
	) STRICT;
	CREATE TABLE buttons (
		digest      BLOB PRIMARY KEY, -- of its token
		message     INTEGER NOT NULL,
		expires     INTEGER NOT NULL, -- seconds
		run         TEXT NOT NULL,
		action      TEXT NOT NULL,
		fingerprint TEXT NOT NULL
	) STRICT;`, `
	-- Until now a verdict of the checks was always about the run's candidate, and did not say so.
	UPDATE runs SET record = CAST(json_set(CAST(record AS TEXT), '$.judged', CAST(record AS TEXT) ->> 'candidate') AS BLOB)
	WHERE CAST(record AS TEXT) ->> 'verdict' IN ('verified', 'unverified', 'tests-changed') AND CAST(record AS TEXT) ->> 'candidate' NOT NULL;`, `
	-- What each run's own agent has asked of each model. It outlives the run, so that totals do not shrink with gc.
	CREATE TABLE charges (
		run                TEXT NOT NULL,
		started_at         INTEGER NOT NULL, -- seconds; a removed run's id can be given again
		whole              TEXT NOT NULL,    -- the run, or the outermost one that it is part of
		repository         TEXT NOT NULL,
		agent              TEXT NOT NULL,
		model              TEXT NOT NULL,
		requests           INTEGER NOT NULL,
		input_tokens       INTEGER NOT NULL,
		cached_tokens      INTEGER NOT NULL,
		cache_write_tokens INTEGER NOT NULL,
		output_tokens      INTEGER NOT NULL,
		cost               REAL NOT NULL,
		priced_tokens      INTEGER NOT NULL
	) STRICT;
	CREATE INDEX charges_by_run ON charges (run);
	-- A run of attempts has a copy of its best one's agent. A run from before this has no list of models.
	CREATE VIEW charges_in_runs AS SELECT
		runs.id AS run, started_at,
		coalesce((SELECT nullif(task.part_of, '') FROM runs AS task WHERE task.id = runs.part_of), nullif(part_of, ''), runs.id),
		repository, agent, coalesce(value ->> 'model', ''), value ->> 'requests', value ->> 'input_tokens',
		value ->> 'cached_tokens', coalesce(value ->> 'cache_write_tokens', 0), value ->> 'output_tokens',
		coalesce(value ->> 'cost_usd', 0.0), coalesce(value ->> 'priced_tokens', 0)
	FROM runs, json_each(coalesce(
		CAST(record AS TEXT) -> '$.agent.models',
		json_array(json_set(CAST(record AS TEXT) -> '$.agent.usage', '$.model', CAST(record AS TEXT) ->> '$.agent.model'))
	))
	WHERE parts = 0 AND value ->> 'input_tokens' + (value ->> 'output_tokens') > 0;
	INSERT INTO charges SELECT * FROM charges_in_runs;
	CREATE TRIGGER charge_run AFTER UPDATE OF record, repository ON runs WHEN new.agent != '' BEGIN
		DELETE FROM charges WHERE run = new.id AND started_at = new.started_at;
		INSERT INTO charges SELECT * FROM charges_in_runs WHERE run = new.id;
	END;`, `
	-- What was last seen at each path, so that worktrees share their runs, and those follow a move.
	CREATE TABLE worktrees (
		root          TEXT PRIMARY KEY, -- as in runs.repository
		repository_id TEXT NOT NULL,
		id            TEXT NOT NULL,
		made          INTEGER NOT NULL
	) STRICT;
	ALTER TABLE runs ADD COLUMN parent TEXT AS (coalesce(CAST(record AS TEXT) ->> 'parent', ''));
	ALTER TABLE runs ADD COLUMN branch TEXT AS (coalesce(CAST(record AS TEXT) ->> '$.head.branch', ''));
	DROP INDEX runs_listed;
	CREATE INDEX runs_listed ON runs (
		part_of, number, repository, id, status, kind, subject, agent, started_at, duration_ms, files, parts, parent, branch
	);`, `
	-- The runs whose status the bot has yet to announce. A row is made with the status, by whichever process sets that.
	CREATE TABLE news (
		number INTEGER PRIMARY KEY AUTOINCREMENT,
		run    TEXT NOT NULL UNIQUE
	) STRICT;
	CREATE VIEW newsworthy AS SELECT id FROM runs, pairing
	WHERE CAST(pairing.record AS TEXT) ->> 'paused' = 0
		AND status NOT IN ('queued', 'running') AND part_of = '' AND kind != 'tree';
	CREATE TRIGGER news_of_new_run AFTER INSERT ON runs BEGIN
		INSERT INTO news (run) SELECT id FROM newsworthy WHERE id = new.id;
	END;
	CREATE TRIGGER news_of_status AFTER UPDATE OF status ON runs WHEN new.status != old.status BEGIN
		DELETE FROM news WHERE run = new.id;
		INSERT INTO news (run) SELECT id FROM newsworthy WHERE id = new.id;
	END;
	CREATE TRIGGER news_of_removed_run AFTER DELETE ON runs BEGIN
		DELETE FROM news WHERE run = old.id;
	END;`, `
	CREATE TABLE ended_sessions (
		name    TEXT PRIMARY KEY, -- of no use without its signature
		expires INTEGER NOT NULL  -- seconds
	) STRICT;`, `
	-- With these, a question about one run takes no longer when there are many others.
	ALTER TABLE runs ADD COLUMN baseline  TEXT    AS (coalesce(CAST(record AS TEXT) ->> 'baseline', ''));
	ALTER TABLE runs ADD COLUMN dismissed INTEGER AS (coalesce(CAST(record AS TEXT) ->> 'dismissed', 0));
	CREATE INDEX runs_by_parent ON runs (parent, part_of, number, repository, id, status, kind) WHERE parent != '';
	CREATE INDEX runs_applied ON runs (repository, applied_at, baseline) WHERE status = 'applied' OR plan NOT NULL;
	DROP INDEX runs_listed;
	CREATE INDEX runs_listed ON runs (
		part_of, number, repository, id, status, kind, subject, agent, started_at, duration_ms, files, parts, parent, branch,
		dismissed
	);`, `
	-- A file that only moves is listed twice, each time with same_as, and counts once.
	DROP INDEX runs_listed;
	ALTER TABLE runs DROP COLUMN files;
	ALTER TABLE runs ADD COLUMN file_list TEXT AS (coalesce(CAST(record AS TEXT) -> 'files', '[]'));
	ALTER TABLE runs ADD COLUMN files INTEGER AS (
		json_array_length(file_list) - (length(file_list) - length(replace(file_list, '"same_as":', ''))) / length('"same_as":') / 2
	);
	CREATE INDEX runs_listed ON runs (
		part_of, number, repository, id, status, kind, subject, agent, started_at, duration_ms, files, parts, parent, branch,
		dismissed
	);`,
}
