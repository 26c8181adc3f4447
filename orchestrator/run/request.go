package run

import (
	"maps"

	"aether/internal/problem"
)

// Request asks for an operation that starts sandboxes. It is all data, so any process can carry it out.
type Request struct {
	Dir   string `json:"dir"`            // the folder in which the user stands
	Base  string `json:"base,omitempty"` // a revision to take as the baseline, in place of the working tree
	Flags Flags  `json:"flags,omitempty"`
	// Staged has git's index judged in place of the working tree. IndexFile, if set, is git's GIT_INDEX_FILE.
	Staged    bool   `json:"staged,omitempty"`
	IndexFile string `json:"index_file,omitempty"`
	// Narrowing goes on top of the flags.
	Narrowing Narrowing `json:"narrowing,omitzero"`
	Work      Work      `json:"work,omitzero"`
	// Subject is set in place of Work for a queue's run that only judges.
	Subject *Subject `json:"subject,omitempty"`
	// ForClient says that a server's client asks, who gets no more than the flags and the settings files allow,
	// whatever an earlier run had.
	ForClient bool `json:"for_client,omitempty"`
}

// For returns the request for a sequel. The prompt is for a follow-up.
func (r Request) For(sequel Sequel, prompt string) Request {
	switch sequel.Action {
	case Verify:
		r.Subject = sequel.Subject()
	case Resume:
		r.Work = Work{Resume: sequel.Run}
	case Rebase:
		r.Work = Work{Continue: sequel.Run, Rebase: true}
	default:
		r.Work = Work{Continue: sequel.Run, Prompt: prompt, Comments: sequel.Comments}
	}
	return r
}

// Flags are settings as they were typed, by the name of each flag. A switch that is on has the value "true".
type Flags map[string][]string

// Has reports whether a flag was given.
func (f Flags) Has(name string) bool { return len(f[name]) > 0 }

// Value returns a flag's first value, or "".
func (f Flags) Value(name string) string {
	if !f.Has(name) {
		return ""
	}
	return f[name][0]
}

// With returns a copy in which a flag has these values. With none, it returns the flags as they are.
func (f Flags) With(name string, values ...string) Flags {
	if len(values) == 0 {
		return f
	}
	changed := Flags{}
	maps.Copy(changed, f)
	changed[name] = values
	return changed
}

// Work is what a run is to do: a command, a plan, or else a prompt for a coding agent.
type Work struct {
	Command     []string `json:"command,omitempty"`
	Prompt      string   `json:"prompt,omitempty"`
	Interactive bool     `json:"interactive,omitempty"` // the agent opens its own interface
	Plan        *Plan    `json:"plan,omitempty"`
	// Continue is the id of a run to follow up: its settings, its change and its conversation carry over.
	Continue string `json:"continue,omitempty"`
	// Comments on that run's change go to the agent after the prompt.
	Comments []Comment `json:"comments,omitempty"`
	// Rebase moves that change onto the working tree as it is now. Command, or else its agent, resolves any conflicts.
	Rebase bool `json:"rebase,omitempty"`
	// Edit has the user change it by hand, with Command or else in a shell.
	Edit bool `json:"edit,omitempty"`
	// Resume is the id of a plan's run to go on with.
	Resume string `json:"resume,omitempty"`
	// Expect is the fingerprint of a Preview that must still hold.
	Expect string `json:"expect,omitempty"`
	// Attempts, if over 1, is how many are made. Agents take them in turn; First stops the rest once one is verified.
	Attempts int      `json:"attempts,omitempty"`
	Agents   []string `json:"agents,omitempty"`
	First    bool     `json:"first,omitempty"`
	// Jobs is how many tasks or attempts go on at once; 0 is the default.
	Jobs int `json:"jobs,omitempty"`
}

// IsPlan reports whether the work is a plan, new or resumed.
func (w Work) IsPlan() bool { return w.Plan != nil || w.Resume != "" }

// HasOwnAgent reports whether the run does the work itself, and not through tasks or attempts.
func (w Work) HasOwnAgent() bool { return !w.IsPlan() && w.Attempts <= 1 }

// IsPrompt reports whether the work is for one coding agent.
func (w Work) IsPrompt() bool { return w.Command == nil && !w.IsPlan() && !w.Edit && !w.IsBareRebase() }

// IsBareRebase reports whether the work is a rebase in which nobody resolves anything.
func (w Work) IsBareRebase() bool { return w.Rebase && !w.HasTask() }

// HasTask reports whether a command or an agent has been told what to do, or will be by the user.
func (w Work) HasTask() bool { return w.Command != nil || w.Prompt != "" || w.Interactive }

// NeedsUser reports whether the work is done at the user's terminal.
func (w Work) NeedsUser() bool { return w.Interactive || w.Edit }

// Check refuses work that cannot be done.
func (w Work) Check() error {
	switch {
	case (w.Rebase || w.Edit) && (w.Continue == "" || w.Rebase == w.Edit):
		return problem.New(problem.Usage, "a rebase or an edit is of one run, and is not both")
	case (w.Rebase || w.Edit) && (w.Prompt != "" || w.Interactive || w.IsPlan() || w.Attempts > 1):
		return problem.New(problem.Usage, "a rebase or an edit takes no prompt, plan or attempts")
	case w.Attempts < 0 || w.Attempts > MaxAttempts || w.Attempts < len(w.Agents):
		return problem.New(problem.Usage, "there can be 1 to %d attempts, and each agent needs one", MaxAttempts)
	case w.Attempts > 1 && w.IsPlan():
		return problem.New(problem.Usage, "a plan has one usual agent, and its attempts by the task")
	case w.Attempts > 1 && w.Interactive:
		return problem.New(problem.Usage, "-i is for one attempt")
	case w.Attempts < 2 && w.First:
		return problem.New(problem.Usage, "--first needs --attempts")
	}
	return nil
}

// ErrUnexpected says that Work.Expect no longer holds.
var ErrUnexpected = problem.New(problem.Usage,
	"the task, the files or the settings have changed since that fingerprint was made").
	Hint("look again with --dry-run")

// Subject is what a run judges without an agent: a patch, a revision or an earlier run's change.
// With none, it is the baseline.
type Subject struct {
	Patch    string   `json:"patch,omitempty"` // its name; the patch itself is the operation's input
	Revision string   `json:"revision,omitempty"`
	Run      string   `json:"run,omitempty"`
	Drop     []string `json:"drop,omitempty"` // patterns, as typed, for paths to leave out of the change
	Keep     []string `json:"keep,omitempty"` // the same, for an earlier run's ignored files to take into it
}

// IsBaselineOnly reports whether a run only has the checks run on its baseline. What is staged is a change to that.
func (r *Run) IsBaselineOnly() bool {
	return r.Kind == KindTree && len(r.Files) == 0 && len(r.Withheld) == 0
}
