package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"aether/internal/testenv"
	"aether/orchestrator/run"
)

// stateWorld has about so many runs: copies of a thread that is applied, a plan, some attempts and a run that fails.
// The copies have ids of their own, and no logs.
func stateWorld(b *testing.B, runs int) *world {
	w := servedWorld(newWorld(b, "native", ""))
	edit := "for i in $(seq 10); do date +%N >file-$i; done # " + strings.Repeat("and so on ", 50)
	w.aether(0, "run", edit)
	w.aether(0, "continue", edit)
	w.aether(0, "apply")
	w.aether(0, append([]string{"run"}, w.plan(task("x", "touch x", "scope = 'x'"), task("y", "touch y", "scope = 'y'"))...)...)
	w.aether(0, "run", "--attempts", "2", edit)
	w.aether(1, "run", "--repair", "0", "touch bad")
	w.aether(0, "continue", "rm bad; "+edit)

	db, err := sql.Open("sqlite3", w.dir+"/state/runs.db")
	testenv.Must(b, err)
	var ids string
	testenv.Must(b, db.QueryRow("SELECT group_concat(id) FROM runs").Scan(&ids))
	id, record := "id", "CAST(record AS TEXT)"
	for n, original := range strings.Split(ids, ",") {
		rename := fmt.Sprintf(", '%s', printf('%c%%05d', copy))", original, 'a'+n)
		id, record = "replace("+id+rename, "replace("+record+rename
	}
	_, err = db.Exec(`WITH RECURSIVE copies(copy) AS (SELECT 2 UNION ALL SELECT copy + 1 FROM copies WHERE copy < ?)
		INSERT INTO runs (id, repository, status, owner, applied_at, record, settings, plan, receipt)
		SELECT `+id+`, repository, status, owner, applied_at, CAST(`+record+` AS BLOB), settings, plan, receipt
		FROM copies, runs ORDER BY copy, number`, runs/(strings.Count(ids, ",")+1))
	testenv.Must(b, errors.Join(err, db.Close()))
	return w
}

// The peer is git's list of as many commits, or its gc of those.
func BenchmarkList(b *testing.B) {
	sizes(b, 1000, func(b *testing.B, runs int) {
		w := stateWorld(b, runs)
		const commit = `commit refs/heads/main\ncommitter t <t@example.com> 1 +0000\ndata 1\nx\n`
		w.sh(fmt.Sprintf(`for i in $(seq %d); do printf '%s'; done | git fast-import --quiet`, runs, commit))
		log, s := w.peer("git", "log", "--oneline"), w.server()
		b.Run("ls", func(b *testing.B) { compare(b, func() { w.aether(0, "ls") }, log) })
		b.Run("ls-json", func(b *testing.B) { compare(b, func() { w.aether(0, "ls", "--json") }, log) })
		b.Run("gc", func(b *testing.B) { compare(b, func() { w.aether(0, "gc") }, w.peer("git", "gc", "--quiet")) })
		for name, query := range map[string]string{"api": "", "api-search": "q=absent", "api-waiting": "waiting=true"} {
			b.Run(name, func(b *testing.B) { compare(b, func() { s.call(200, "GET /api/v1/runs?"+query) }, log) })
		}
	})
}

// The peer is the same command among 20 runs.
func BenchmarkOneRunAmongMany(b *testing.B) {
	many, few := stateWorld(b, 10_000), stateWorld(b, 20)
	for name, use := range map[string]func(*world, run.Run){
		"show":           func(w *world, r run.Run) { w.aether(0, "show", r.ID) },
		"apply-and-undo": func(w *world, r run.Run) { w.aether(0, "apply", r.ID); w.aether(0, "undo") },
	} {
		b.Run(name, func(b *testing.B) {
			in := func(w *world) func() {
				r := w.json(0, "run", "--attempts", "2", "date +%N >new")
				return func() { use(w, r) }
			}
			compare(b, in(many), in(few))
		})
	}
}

// Each round edits a package that twenty others test, and breaks one of their tests. The peer is the host's run of them.
func BenchmarkOneBrokenGoTest(b *testing.B) {
	const source = "package work\n\nfunc Value(n int) int { return max(n, %d) + %[2]d - %[2]d }\n"
	w := newWorld(b, "native", "")
	w.write("go.mod", "module bench\n\ngo 1.22\n", "work/work.go", fmt.Sprintf(source, 0, 0))
	for i := range 20 {
		w.write(fmt.Sprintf("p%d/p_test.go", i), fmt.Sprintf("package p\n\nimport (\n\t\"testing\"\n\n\t\"bench/work\"\n)\n\n"+
			"func TestValue(t *testing.T) {\n\tif work.Value(%[1]d) != %[1]d {\n\t\tt.Fail()\n\t}\n}\n", i))
	}
	w.write("aether.toml", "[checks.test]\nrun = 'go test ./...'\n")
	breaking := func() string { return fmt.Sprintf(source, 1, time.Now().UnixMicro()) }
	host := w.peer("sh", "-c", "! go test ./...")
	compare(b, func() {
		w.expect(w.try("run", "--", "sh", "-c", `echo "$0" >work/work.go`, breaking()), 1, "breaks 1 test")
	}, func() {
		w.write("work/work.go", breaking())
		host()
		w.write("work/work.go", fmt.Sprintf(source, 0, 0))
	})
}
