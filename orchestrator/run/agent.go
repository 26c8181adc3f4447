package run

import "cmp"

// Agent says how the command that made the change ended.
type Agent struct {
	ExitCode *int    `json:"exit_code"`         // nil if none ran, or its end was not seen
	Stopped  string  `json:"stopped,omitempty"` // why it failed, where the exit code does not tell
	Log      string  `json:"log,omitempty"`
	Rounds   int     `json:"rounds,omitempty"` // the first, and each repair
	Denied   *Denial `json:"denied,omitempty"`
	// WantedPackages says that it tried to download some, and was not allowed to.
	WantedPackages bool `json:"wanted_packages,omitempty"`

	// The rest is for an agent that was given a prompt. A revision has only a Message, which is that of its commits.
	Name     string   `json:"name,omitempty"`
	Model    string   `json:"model,omitempty"` // the first of Models or, until one has answered, the one asked for
	API      string   `json:"api,omitempty"`
	Folder   string   `json:"folder,omitempty"` // where it worked, from the root
	Endpoint string   `json:"endpoint,omitempty"`
	Session  string   `json:"session,omitempty"`
	Skills   []string `json:"skills,omitempty"`
	Message  string   `json:"message,omitempty"` // its last
	Usage    Usage    `json:"usage,omitzero"`
	// Models divides Usage among the models that have answered, the most used first.
	Models []ModelUsage `json:"models,omitempty"`
	// SessionTotals has the CLI's own totals for the whole conversation, by model. A follow-up counts on from those.
	SessionTotals map[string]Spend `json:"session_totals,omitempty"`
	// Answer is the last message in full. Only the process that made the run knows that.
	Answer string `json:"-"`
}

// OnlyAnswered reports whether the agent has ended its turn with an answer, and left the files as it found them.
func (r *Run) OnlyAnswered() bool {
	isUntouched := r.Candidate == cmp.Or(r.Start, r.Baseline) && len(r.Violations) == 0
	return r.Kind == KindPrompt && r.Agent.Answer != "" && !r.WasCutShort() && isUntouched
}
