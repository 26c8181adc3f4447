package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"aether/internal/phrase"
)

// CheckResult is the outcome of one check.
type CheckResult struct {
	Name       string      `json:"name"`
	Command    string      `json:"command"`
	Status     CheckStatus `json:"status"`
	ExitCode   int         `json:"exit_code"`
	DurationMS int64       `json:"duration_ms"`
	Reason     string      `json:"reason,omitempty"`      // where the exit code does not tell
	RanNoTest  bool        `json:"ran_no_test,omitempty"` // though it was detected as the project's tests
	// OnBaseline is how a check that fails ends without the change.
	OnBaseline CheckStatus `json:"baseline_status,omitempty"`
	Log        string      `json:"log,omitempty"`
	LogSHA256  string      `json:"log_sha256,omitempty"`
	Denied     *Denial     `json:"denied,omitempty"`
	// Lacks has what the host could have given it, if it fails or skips tests for want of that.
	Lacks []Lack `json:"lacks,omitempty"`

	// Counts is nil unless a known runner ran in it. Errors has that runner's failures which are no test's.
	Counts *Counts       `json:"counts,omitempty"`
	Errors []ReportError `json:"errors,omitempty"`
	// Shards is the number of sandboxes over which its tests were split, or 0 if they ran in one.
	Shards int `json:"shards,omitempty"`
	// AsBefore says that it fails only as it does on the baseline: by the same tests, or with none on either tree.
	AsBefore bool `json:"as_before,omitempty"`
	// Flipped says that it has no report, failed, and passed when it was tried again.
	Flipped bool  `json:"flipped,omitempty"`
	Proof   Proof `json:"proof,omitempty"` // only for the check "prove"
}

// Proof says how a change's new tests show that it is needed.
type Proof string

// The kinds of proof, the strongest first.
const (
	ProofByFailure  Proof = "test-fails"     // a new test fails on the old code
	ProofByExitCode Proof = "check-fails"    // a check that names no failed test does
	ProofByBuild    Proof = "does-not-build" // the new tests do not build or load there
)

// FailsAnew reports whether the check fails in a way that it does not without the change.
func (c CheckResult) FailsAnew() bool { return c.Fails() && !c.AsBefore }

// IsNoWorse reports whether the check fails, and only by tests that fail on the baseline too.
func (c CheckResult) IsNoWorse() bool { return c.Fails() && c.AsBefore && c.Counts.Ran() > 0 }

// Fails reports whether the check keeps a change from being verified.
func (c CheckResult) Fails() bool { return c.Status.Fails() }

// Denial names the system calls that a step was denied before it failed.
type Denial struct {
	Profile string   `json:"profile"`
	Calls   []string `json:"calls"`
	// AllowedBy is the strictest of the built-in profiles that allow the most of them, and Allowed has those.
	AllowedBy string   `json:"allowed_by,omitempty"`
	Allowed   []string `json:"allowed,omitempty"`
}

func (d *Denial) String() string {
	text := fmt.Sprintf("the seccomp profile %s denied %s; ", d.Profile, strings.Join(d.Calls, ", "))
	switch len(d.Allowed) {
	case 0:
		return text + "no built-in profile allows that"
	case len(d.Calls):
		return text + "the profile " + d.AllowedBy + " allows that"
	}
	return text + "the profile " + d.AllowedBy + " allows " + strings.Join(d.Allowed, ", ")
}

// TestEdits is what a change does to the tests and to what defines a check, and how the checks end without that.
type TestEdits struct {
	Files  []string          `json:"files"`
	Lost   []string          `json:"lost,omitempty"` // deleted with tests in them, which cannot be run again
	Checks List[CheckResult] `json:"checks"`
	// Lapsed has the baseline's tests that no longer hold on the change's code, and LapsedCount counts them all.
	Lapsed      []TestChange `json:"lapsed,omitempty"`
	LapsedCount int          `json:"lapsed_count,omitempty"`
	// Renamed has the names that the change replaces throughout. The old tests ran with the new ones in their place.
	Renamed []string `json:"renamed,omitempty"`
	// Accepted says that the user takes the change's own tests for the measure.
	Accepted bool `json:"accepted"`
}

// AreNeeded reports whether the baseline's tests and checks no longer hold. It accepts nil.
func (t *TestEdits) AreNeeded() bool {
	return t != nil && (t.Lost != nil || t.LapsedCount > 0 || slices.ContainsFunc(t.Checks, CheckResult.FailsAnew))
}

// DecideTheChecks takes edits that are needed, and reports whether a check fails without them.
// It may not, if what they take out is a test whose failure is excused.
func (t *TestEdits) DecideTheChecks() bool {
	passesAnyway := t.Lost == nil && len(t.Checks) > 0 && !slices.ContainsFunc(t.Checks, CheckResult.Fails)
	return len(t.Files) > 0 && !passesAnyway
}

// Describe says in a clause why they are needed.
func (t *TestEdits) Describe() string {
	if t.DecideTheChecks() {
		return "it passes only with its own edits to " + phrase.Few(t.Files)
	}
	var names []string
	for _, test := range t.Lapsed {
		names = append(names, test.Test)
	}
	return "tests that ran before the change now fail, are skipped or are gone: " + phrase.FewOf(names, t.LapsedCount)
}

// SetupResult is the outcome of installing dependencies.
type SetupResult struct {
	Command    string      `json:"command"`
	Status     CheckStatus `json:"status"`
	Cached     bool        `json:"cached"`     // an earlier run did the work
	ForChange  bool        `json:"for_change"` // it ran on the candidate
	ExitCode   int         `json:"exit_code"`
	DurationMS int64       `json:"duration_ms"`
	Reason     string      `json:"reason,omitempty"`
	Reached    []string    `json:"reached,omitempty"` // hosts
	Refused    []string    `json:"refused,omitempty"`
	Log        string      `json:"log,omitempty"`
}

// AsCheck returns a set-up in the form of a check. One that has failed stands in for a change's checks.
func (s *SetupResult) AsCheck() CheckResult {
	reason := s.Reason
	if s.Cached {
		reason = "an earlier run installed them"
	} else if s.Refused != nil && s.Status.Fails() {
		reason = cmp.Or(reason, "the proxy refused "+strings.Join(s.Refused, ", "))
	}
	return CheckResult{
		Name:       "setup",
		Command:    s.Command,
		Status:     s.Status,
		ExitCode:   s.ExitCode,
		DurationMS: s.DurationMS,
		Reason:     reason,
		Log:        s.Log,
	}
}

// Packages counts those that a change adds to the manifests, and names the first of them.
type Packages struct {
	Count int      `json:"count"`
	New   []string `json:"new"`
	// Installed counts those that the checks had. They come last in New.
	Installed int  `json:"installed,omitempty"`
	SetUp     bool `json:"set_up"` // the user agreed to install them
	// Untested says that the checks had other versions in their place, and would not have noticed.
	Untested bool `json:"untested"`
}

// Missing returns those of New that the checks did not have.
func (p *Packages) Missing() []string {
	if p == nil || p.SetUp && !p.Untested {
		return nil
	}
	return p.New[:min(len(p.New), p.Count-p.Installed)]
}

// AreNewToUser reports whether the user's own installation may lack some: the checks did, or set-up installed them.
func (p *Packages) AreNewToUser() bool {
	return p != nil && p.Count > 0 && (p.SetUp || p.Installed < p.Count)
}

// CheckStatus is how a check ended.
type CheckStatus string

// The statuses of a check.
const (
	CheckPassed  CheckStatus = "passed"
	CheckSkipped CheckStatus = "skipped"
	CheckFailed  CheckStatus = "failed"
	CheckTimeout CheckStatus = "timeout"
	CheckMutated CheckStatus = "mutated"
)

// Fails reports whether a check that ended so keeps a change from being verified.
func (s CheckStatus) Fails() bool { return s != CheckPassed && s != CheckSkipped }
