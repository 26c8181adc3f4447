package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-sqlite3"

	"aether/internal/config"
	"aether/internal/problem"
)

const idLength = 6

// Add gives a run its id and stores it. Owner names the work folder that is locked while it runs.
func (s *Store) Add(ctx context.Context, run *Run, settings config.Settings, owner string) error {
	encoded, err := json.Marshal(settings)
	for err == nil {
		run.ID = strings.ToLower(rand.Text()[:idLength])
		var record []byte
		if record, err = json.Marshal(run); err != nil {
			break
		}
		_, err = s.db.ExecContext(ctx, "INSERT INTO runs (id, repository, status, owner, record, settings) VALUES (?, ?, ?, ?, ?, ?)",
			run.ID, run.Repository, run.Status, owner, record, encoded)
		if failure, ok := errors.AsType[sqlite3.Error](err); !ok || failure.ExtendedCode != sqlite3.ErrConstraintUnique {
			break
		}
		err = nil
	}
	return wrap("record the run", err)
}

func wrap(step string, err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("%s: it %w", step, ErrRemoved)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", step, err)
	}
	return nil
}

// Save stores a run's new state.
func (s *Store) Save(ctx context.Context, run *Run) error { return s.update(ctx, run, "") }

// Commit is Save for an apply or undo, and in the same step records its token. After an undo, plan is nil.
func (s *Store) Commit(ctx context.Context, run *Run, token string, plan []byte) error {
	return s.update(ctx, run, ", token = ?, plan = ?, applied_at = ?", token, plan, time.Now().UnixNano())
}

func (s *Store) update(ctx context.Context, run *Run, assignments string, values ...any) error {
	record, err := json.Marshal(run)
	if err == nil {
		values = append(append([]any{run.Status, record, run.Receipt}, values...), run.ID)
		_, err = s.db.ExecContext(ctx, "UPDATE runs SET status = ?, record = ?, receipt = coalesce(?, receipt)"+assignments+" WHERE id = ?", values...)
	}
	return wrap("record run "+run.ID, err)
}

// Committed reports whether Commit has recorded a token.
func (s *Store) Committed(ctx context.Context, token string) (committed bool, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM runs WHERE token = ?", token).Scan(&committed)
	return committed, err
}

// Delete forgets a run.
func (s *Store) Delete(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, "DELETE FROM runs WHERE id = ?", id)
	return err
}

// Settings returns the settings that a run was made under.
func (s *Store) Settings(ctx context.Context, id string) (settings config.Settings, err error) {
	var encoded []byte
	if err = s.db.QueryRowContext(ctx, "SELECT settings FROM runs WHERE id = ?", id).Scan(&encoded); err == nil {
		err = json.Unmarshal(encoded, &settings)
	}
	return settings, wrap("read run "+id, err)
}

// Plan returns what Commit stored for an applied run.
func (s *Store) Plan(ctx context.Context, id string) (plan []byte, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT plan FROM runs WHERE id = ?", id).Scan(&plan)
	return plan, wrap("read run "+id, err)
}

// Receipt returns a run's, or nil if it has none.
func (s *Store) Receipt(ctx context.Context, id string) (receipt []byte, err error) {
	err = s.db.QueryRowContext(ctx, "SELECT receipt FROM runs WHERE id = ?", id).Scan(&receipt)
	return receipt, wrap("read run "+id, err)
}

// Repositories lists those that have runs.
func (s *Store) Repositories(ctx context.Context) ([]string, error) {
	return s.column(ctx, "SELECT DISTINCT repository FROM runs")
}

// ImageIDs lists the OCI images that runs have used.
func (s *Store) ImageIDs(ctx context.Context) ([]string, error) {
	return s.column(ctx, "SELECT DISTINCT coalesce(CAST(settings AS TEXT) ->> 'image_id', '') FROM runs")
}

func (s *Store) column(ctx context.Context, query string) (values []string, err error) {
	rows, err := s.db.QueryContext(ctx, query)
	if err != nil {
		return nil, wrap("read runs", err)
	}
	defer rows.Close()
	for rows.Next() {
		values = append(values, "")
		if err := rows.Scan(&values[len(values)-1]); err != nil {
			return nil, wrap("read runs", err)
		}
	}
	return values, wrap("read runs", rows.Err())
}

// Owners returns the id of each run that is recorded as running, by its owner.
func (s *Store) Owners(ctx context.Context) (map[string]string, error) {
	rows, err := s.db.QueryContext(ctx, "SELECT owner, id FROM runs WHERE status = 'running'")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	owners := map[string]string{}
	for rows.Next() {
		var owner, id string
		if err := rows.Scan(&owner, &id); err != nil {
			return nil, err
		}
		owners[owner] = id
	}
	return owners, rows.Err()
}

// Query picks runs. Each field that is set narrows it.
type Query struct {
	Repository string
	IDPrefix   string
	Whole      bool // only runs that are not part of another
	PartOf     string
	Kind       Kind
	Applied    bool // only applied runs, by when they were applied
	Limit      int
}

// Runs returns the runs that a query picks, the newest first.
func (s *Store) Runs(ctx context.Context, query Query) (runs []*Run, err error) {
	where, order, values := "1", "number", []any{}
	if query.Repository != "" {
		where, values = where+" AND repository = ?", append(values, query.Repository)
	}
	if query.IDPrefix != "" {
		where, values = where+" AND id >= ? AND id < ?", append(values, query.IDPrefix, query.IDPrefix+"~")
	}
	if query.Whole || query.PartOf != "" {
		where, values = where+" AND coalesce(CAST(record AS TEXT) ->> 'part_of', '') = ?", append(values, query.PartOf)
	}
	if query.Kind != "" {
		where, values = where+" AND CAST(record AS TEXT) ->> 'kind' = ?", append(values, query.Kind)
	}
	if query.Applied {
		where, order = where+" AND status = 'applied'", "applied_at"
	}
	if query.Limit > 0 {
		order = fmt.Sprintf("%s DESC LIMIT %d", order, query.Limit)
	} else {
		order += " DESC"
	}
	rows, err := s.db.QueryContext(ctx, "SELECT repository, record, coalesce(applied_at, 0) FROM runs WHERE "+where+" ORDER BY "+order, values...)
	if err != nil {
		return nil, wrap("read runs", err)
	}
	defer rows.Close()
	for rows.Next() {
		var repository string
		var record []byte
		var written int64
		run := &Run{}
		if err := errors.Join(rows.Scan(&repository, &record, &written), json.Unmarshal(record, run)); err != nil {
			return nil, wrap("read runs", err)
		}
		run.WrittenAt = time.Unix(0, written)
		run.Repository = repository // JSON spoils a path that is not UTF-8
		runs = append(runs, run)
	}
	return runs, wrap("read runs", rows.Err())
}

// ErrRemoved says that a run which was there a moment ago has gone.
var ErrRemoved = problem.New(problem.Usage, "has been removed")

// Get returns the run with exactly this id.
func (s *Store) Get(ctx context.Context, id string) (*Run, error) {
	runs, err := s.Runs(ctx, Query{IDPrefix: id})
	if err != nil {
		return nil, err
	} else if len(runs) != 1 {
		return nil, fmt.Errorf("run %s %w", id, ErrRemoved)
	}
	return runs[0], nil
}
