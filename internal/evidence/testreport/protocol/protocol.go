// Package protocol is what aether and its hooks in test runners say to each other.
//
// A check's sandbox has the hooks in HooksDir, and an empty folder, ReportsDir, that has only the Request in it.
// Each session of a runner makes a file of its own there, named *.jsonl, and appends one Event to a line:
//
//	{"event": "start", "runner": "pytest"}
//	{"event": "test", "name": "tests/test_calc.py::test_add", "outcome": "failed", "message": "assert -1 == 5"}
//	{"event": "end"}
//
// A session that starts and does not end has stopped halfway, and fails the check. A runner that a test starts is
// a part of that test, and must not report; see InRunnerVariable.
//
// The package is linked into aether-init, so it must not import net or os/user.
package protocol

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
)

// Where a check's sandbox has the hooks, and what they write.
const (
	HooksDir    = "/.aether/hooks"
	ProgramsDir = HooksDir + "/bin" // first on PATH
	ReportsDir  = "/.aether/reports"
	RequestName = "request.json"
	Extension   = ".jsonl"
)

// InRunnerVariable is set by a hook, to any value, for all that its runner's tests start.
// A hook that finds it set neither reports tests nor selects them. It may still measure lines.
const InRunnerVariable = "AETHER_IN_RUNNER"

// Request says what aether wants of this run of a check. A hook passes over names that its runner does not have.
type Request struct {
	Root string `json:"root"` // of the worktree
	// Only, unless it is empty, names the tests to run. The others are left out, and not reported.
	Only []string `json:"only,omitempty"`
	// Skip names tests that must not run. If the rest pass, or none is left, the runner must exit with 0.
	Skip []string `json:"skip,omitempty"`
	// Measure has the files, from the root, of whose lines aether wants to know which run.
	Measure []string `json:"measure,omitempty"`
	// Shard, if set, asks for a share of the tests. It never comes with Only or Skip.
	Shard *Shard `json:"shard,omitempty"`
}

// Chooses reports whether Only lets a test run.
func (r Request) Chooses(name string) bool { return len(r.Only) == 0 || slices.Contains(r.Only, name) }

// Wants reports whether both Only and Skip do.
func (r Request) Wants(name string) bool { return r.Chooses(name) && !slices.Contains(r.Skip, name) }

// NamesIn returns those of some tests that are in a file or a package, by the rest of their names.
func NamesIn(unit string, names []string) map[string]bool {
	found := map[string]bool{}
	for _, name := range names {
		if test, ok := strings.CutPrefix(name, unit+"::"); ok {
			found[test] = true
		}
	}
	return found
}

// Kind says what an event tells of.
type Kind string

// The kinds of event, with the fields that each has.
const (
	Start    Kind = "start"    // Runner
	Test     Kind = "test"     // Name, Outcome, Message, Milliseconds, Subtests, Logged; once for each test, with its last outcome
	Error    Kind = "error"    // Name, Message; a failure that is no test's, such as a file that does not build
	End      Kind = "end"      // NoTestCode
	Measured Kind = "measured" // Paths: those of Measure that it looked out for. One with no Lines event never ran
	Lines    Kind = "lines"    // Path, Run, Missed; a line that is in neither cannot run. These two need no session
	Unit     Kind = "unit"     // Name, Size, Taken; see Shard. It needs no session
	Unsplit  Kind = "unsplit"  // Name: why the runner runs all its tests in every Shard. It needs no session
)

// The outcomes of a test.
const (
	Passed  = "passed"
	Failed  = "failed"
	Skipped = "skipped" // also a failure that is expected, and a test that is still to do
)

// Event is one line of a report.
type Event struct {
	Kind   Kind   `json:"event"`
	Runner string `json:"runner,omitempty"`
	// Name has the test's file or package, then "::", then the rest. It must not change when a line is added above it.
	Name         string  `json:"name,omitempty"`
	Outcome      string  `json:"outcome,omitempty"`
	Message      string  `json:"message,omitempty"`
	Milliseconds float64 `json:"ms,omitempty"`
	// Subtests is for a failed test whose subtests are not reported as tests.
	Subtests []Subtest `json:"subtests,omitempty"`
	// Logged counts the entries in a failed test's log, if each of its errors makes one and does not end it.
	Logged int `json:"logged,omitempty"`
	// NoTestCode is the exit code with which the runner says that it has found no test, if that is not 0.
	NoTestCode int      `json:"no_test_code,omitempty"`
	Paths      []string `json:"paths,omitempty"`
	Path       string   `json:"path,omitempty"`
	Run        []int    `json:"run,omitempty"`
	Missed     []int    `json:"missed,omitempty"`
	// Size is the number of a unit's tests, or 1 if that is not known. Taken is the same, or 0 if it is another shard's.
	Size  int `json:"size,omitempty"`
	Taken int `json:"taken,omitempty"`
}

// Subtest is one that has failed. One without a name is a failure of the test itself, after those before it.
type Subtest struct {
	Index int    `json:"index"` // from 1, among all that ran in its test
	Name  string `json:"name"`
}

// ReadRequest is for a hook. It returns false if this process is not to report.
func ReadRequest() (request Request, isWanted bool) {
	text, err := os.ReadFile(ReportsDir + "/" + RequestName)
	if err != nil || json.Unmarshal(text, &request) != nil {
		return request, false
	}
	return request, os.Getenv(InRunnerVariable) == ""
}

// Writer is a hook's file of events. It ignores errors: a report that is cut short fails the check anyway.
type Writer struct{ file *os.File }

// NewWriter makes a new file in ReportsDir.
func NewWriter() Writer {
	file, _ := os.CreateTemp(ReportsDir, "*"+Extension)
	return Writer{file}
}

// Write appends an event at once, so that it outlasts a crash.
func (w Writer) Write(event Event) { _ = json.NewEncoder(w.file).Encode(event) }
