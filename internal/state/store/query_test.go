package store

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"aether/internal/repo/tree"
	"aether/internal/testenv"
	"aether/orchestrator/run"
)

func openEmpty(t *testing.T) *Store {
	db, err := Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, db.Close()) })
	return db
}

// SQLite refuses a query that cannot use the index which it names, so each index has a case.
func TestEachQueryPicksItsRuns(t *testing.T) {
	db := openEmpty(t)
	add := func(r run.Run) string {
		r.Repository = "/r"
		testenv.Must(t, db.Runs.Add(t.Context(), &r, run.Settings{}, ""))
		return r.ID
	}
	plan := add(run.Run{Subject: "plan", Status: run.Failed, Kind: run.KindPlan})
	add(run.Run{Subject: "task", Status: run.Verified, PartOf: plan})
	add(run.Run{Subject: "resumed", Status: run.Verified, Kind: run.KindPlan, Parent: plan})
	add(run.Run{Subject: "applied", Status: run.Applied, Baseline: tree.ID{1}})
	add(run.Run{Subject: "elsewhere", Status: run.Applied, Baseline: tree.ID{2}})
	for want, query := range map[string]run.Query{
		"elsewhere applied resumed task plan": {},
		"elsewhere applied resumed":           {Whole: true, Threads: true},
		"resumed plan":                        {Whole: true, Kind: run.KindPlan},
		"plan":                                {IDPrefix: plan},
		"task":                                {PartOf: plan},
		"resumed":                             {Parent: plan},
		"applied":                             {Applied: true, Baseline: tree.ID{1}},
		"":                                    {Parent: plan, Applied: true, Waiting: true, Threads: true},
	} {
		query.Repositories = []string{"/r"}
		runs, err := db.Runs.List(t.Context(), query)
		testenv.Must(t, err)
		var subjects []string
		for _, r := range runs {
			subjects = append(subjects, r.Subject)
		}
		if got := strings.Join(subjects, " "); got != want {
			t.Errorf("%+v: got %q, want %q", query, got, want)
		}
	}
}

func TestAListCountsAMovedFileOnce(t *testing.T) {
	db := openEmpty(t)
	r := run.Run{Status: run.Verified, Files: []run.File{
		{Path: "new", Change: "added", SameAs: "old"},
		{Path: "old", Change: "deleted", SameAs: "new"},
		{Path: `"same_as":"same_as":`, Change: "added"},
	}}
	testenv.Must(t, db.Runs.Add(t.Context(), &r, run.Settings{}, ""))
	entries, err := db.Runs.storedEntries(t.Context(), run.Query{})
	testenv.Must(t, err)
	if len(entries) != 1 || entries[0].Files != 2 {
		t.Errorf("got %+v, want one entry with 2 files", entries)
	}
}

// A step that goes through a whole table or index, or through all the runs of a repository, grows with the state folder.
func TestAQuestionAboutOneRunReadsNoOthers(t *testing.T) {
	db := openEmpty(t)
	for _, query := range []run.Query{
		{IDPrefix: "abc"},
		{IDPrefix: "abc", Whole: true},
		{IDPrefix: "abc", Waiting: true, Threads: true},
		{PartOf: "abc"},
		{Parent: "abc"},
	} {
		query.Repositories = []string{"/r"}
		clauses, values := clausesOf(query)
		rows, err := db.db.QueryContext(t.Context(), "EXPLAIN QUERY PLAN SELECT id"+clauses, values...)
		testenv.Must(t, err)
		var steps []string
		for rows.Next() {
			var step string
			testenv.Must(t, rows.Scan(new(int), new(int), new(int), &step))
			steps = append(steps, step)
		}
		testenv.Must(t, rows.Err())
		isWide := func(step string) bool {
			return strings.HasPrefix(step, "SCAN runs") || strings.HasPrefix(step, "SCAN next") ||
				strings.Contains(step, "(repository=?") || strings.Contains(step, "parent>?")
		}
		if len(steps) == 0 || slices.ContainsFunc(steps, isWide) {
			t.Errorf("%+v:\n%s", query, strings.Join(steps, "\n"))
		}
	}
}
