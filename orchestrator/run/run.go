package run

import (
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aether/internal/repo/tree"
)

// Kind says where a run's change came from.
type Kind string

// The kinds of run.
const (
	KindCommand  Kind = "command"
	KindPrompt   Kind = "prompt"
	KindPatch    Kind = "patch"
	KindRevision Kind = "revision"
	KindTree     Kind = "tree" // no change: the checks ran on the baseline
	KindPlan     Kind = "plan"
	KindEdit     Kind = "edit" // a follow-up by hand
	// These two have no change either: an agent was asked for an answer.
	KindPlanning Kind = "planning"
	KindReview   Kind = "review"
)

// List is a slice that is never null in JSON.
type List[T any] []T

// MarshalJSON implements json.Marshaler.
func (l List[T]) MarshalJSON() ([]byte, error) { return json.Marshal(l.orEmpty()) }

// MarshalJSONTo is MarshalJSON for package quickjson, which then need not read the text again.
func (l List[T]) MarshalJSONTo(to *jsontext.Encoder) error {
	return jsonv2.MarshalEncode(to, l.orEmpty())
}

func (l List[T]) orEmpty() []T {
	if l == nil {
		return []T{}
	}
	return l
}

// Run is the record of one change and its judgement. Its JSON is both what is stored and what --json prints.
//
// The fields' order is part of its fingerprint, so related ones are not always together. Those that the checks fill in
// are read and written as one, with Evidence and SetEvidence.
type Run struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Verdict is the status that judging gave, which apply and undo leave alone.
	Verdict    Status `json:"verdict,omitempty"`
	Error      string `json:"error,omitempty"`
	Repository string `json:"repository"`
	Kind       Kind   `json:"kind"`
	Subject    string `json:"subject"`          // the command, or what was verified, for people to read
	Parent     string `json:"parent,omitempty"` // the run that this one judges again, follows up or resumes
	// PartOf is the run of which this one is a task, an attempt or the review, and Part is its name there.
	PartOf      string    `json:"part_of,omitempty"`
	Part        string    `json:"part,omitempty"`
	StartedAt   time.Time `json:"started_at"`
	DurationMS  int64     `json:"duration_ms"`
	Backend     string    `json:"backend"`
	Image       string    `json:"image"`
	ImageDigest string    `json:"image_digest,omitempty"`
	Seccomp     string    `json:"seccomp"`
	Baseline    tree.ID   `json:"baseline"`
	Candidate   tree.ID   `json:"candidate,omitzero"` // zero until it is extracted
	Venue
	// Judged is the tree that the run's checks and verdict are about. Unless it is the candidate, nothing lands.
	Judged tree.ID `json:"judged,omitzero"`
	// Head is where the working tree stood when the baseline was taken; nil without git.
	Head *Head `json:"head,omitempty"`
	// Start is the tree that the agent worked on, and View the part of it that it saw, where that is not the baseline.
	Start tree.ID `json:"start,omitzero"`
	View  tree.ID `json:"view,omitzero"`
	// Rebased says that it has its parent's change on another baseline. Conflicts are those that it was handed.
	Rebased   bool       `json:"rebased,omitempty"`
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Conversation is the run that holds the conversation about the earlier work, if an agent had a part in that.
	Conversation string `json:"conversation,omitempty"`
	// Comments are those on its parent's change that it was asked to address.
	Comments []Comment `json:"comments,omitempty"`
	// Dismissed says that the user does not want to be asked about it. Its work stays.
	Dismissed bool `json:"dismissed,omitempty"`
	// MovedFrom is the worktree in which it ran, if it has followed a move since, or was applied in another.
	MovedFrom string `json:"moved_from,omitempty"`
	// KeptBy is the run that holds the agent's checkout, if that could not be extracted.
	KeptBy string `json:"kept_by,omitempty"`
	// Withheld lists the hidden files that a revision changes, which the candidate cannot carry.
	Withheld []string `json:"withheld,omitempty"`

	Agent      Agent             `json:"agent"`
	Files      List[File]        `json:"files"`
	Violations List[Violation]   `json:"violations"`
	Checks     List[CheckResult] `json:"checks"`
	Hidden     Paths             `json:"hidden"`
	LeftBehind Paths             `json:"left_behind"`
	// MayBeIncomplete says that the agent's sandbox was lost, perhaps with edits of its last seconds.
	MayBeIncomplete bool `json:"may_be_incomplete,omitempty"`
	// Ignored is a stored tree of the files that were left behind and can still be had, and IgnoredFiles names them.
	Ignored      tree.ID `json:"ignored,omitzero"`
	IgnoredFiles Paths   `json:"ignored_files,omitzero"`
	// Tests is set if a change that passes could have weakened its checks.
	Tests      *TestEdits   `json:"tests,omitempty"`
	Weakenings List[string] `json:"weakenings"`
	// TestDiff has the tests that end otherwise than on the baseline, or fail on both.
	// For a plain verify, it has those that fail.
	TestDiff   []TestChange `json:"test_diff,omitempty"`
	TestTotals *TestTotals  `json:"test_totals,omitempty"`
	Coverage   *Coverage    `json:"coverage,omitempty"`
	Findings   []Finding    `json:"findings,omitempty"`
	// Setup is the last set-up that the run used, and Packages what its change adds to the manifests.
	Setup    *SetupResult `json:"setup,omitempty"`
	Packages *Packages    `json:"packages,omitempty"`
	// Merge is set if the change was applied onto edits that the user had made meanwhile.
	Merge *Merge `json:"merge,omitempty"`
	// RefusedMerge is the evidence against the tree that the last apply would have made, if that was refused for it.
	RefusedMerge *Merge `json:"refused_merge,omitempty"`
	// Landed has its applies that are not undone, the oldest first. Landings also covers earlier releases' runs.
	Landed []Landing `json:"landed,omitempty"`

	Tasks    []Part `json:"tasks,omitempty"`
	Attempts []Part `json:"attempts,omitempty"`
	// BestAttempt is the one whose change and evidence this run has.
	BestAttempt string  `json:"best_attempt,omitempty"`
	Review      *Review `json:"review,omitempty"`
	// Usage is that of the run's agent and of all its parts.
	Usage Usage `json:"usage,omitzero"`
	// Preview is what a submitted plan is approved for, until it starts.
	Preview *Preview `json:"preview,omitempty"`

	// The rest is not in its JSON.

	// DecidedBy is the applied run that has a competing attempt. It is looked up, and never stored.
	DecidedBy string `json:"-"`
	// LaunchedOn is where the user stood when they asked for this run. Only the process that made the run knows that.
	LaunchedOn *Head `json:"-"`

	WrittenAt time.Time `json:"-"` // of the last apply or undo
	Receipt   []byte    `json:"-"` // if set, it is saved with the run; it is not read back with it
}

// ShortenSubject cuts a run's subject to the length that is stored. The caller redacts it first.
func ShortenSubject(subject string) string {
	const longest = 4000
	if utf8.RuneCountInString(subject) <= longest {
		return subject
	}
	return fmt.Sprintf("%.*s… (the rest is not kept)", longest, subject)
}
