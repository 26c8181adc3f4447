package run

import (
	"cmp"
	"slices"
	"strings"
)

// NextSteps returns the commands that take a run's user further, the likeliest first.
// It only picks and words them: Allows says which actions are open.
func NextSteps(r *Run) []Suggestion {
	steps := append(remedies(r), stepsByStatus(r)...)
	if r.Status != Applied {
		steps = append(steps, r.offer(Undo, "take the last part out again"))
	}
	if !r.Ignored.IsZero() && r.Status != Applied && r.DecidedBy == "" {
		steps = append(steps, r.offer(Verify, "take ignored files into the change", "--keep", keepPattern(r)))
	}
	steps = append(steps, offerPackages(r)...)
	if r.ConversationRun() != "" {
		steps = append(steps, Suggestion{
			Command: continueCommand(r) + ` "PROMPT"`,
			Purpose: "ask the agent for more",
			Action:  Continue,
		})
	}
	return slices.DeleteFunc(steps, func(step Suggestion) bool {
		return step.Action != "" && r.Allows(step.Action, anyVerdict) != nil
	})
}

func continueCommand(r *Run) string { return "aether continue " + cmp.Or(r.BestAttempt, r.ID) }

// remedies returns the commands that judge a run again with what its checks lacked.
func remedies(r *Run) (steps []Suggestion) {
	verify := []string{"verify", r.ID}
	harmless, all := r.Remedy(false).Args(), r.Remedy(true).Args()
	if harmless != nil {
		const purpose = "check again with what the sandbox lacked"
		steps = append(steps, onCommandLine(purpose, slices.Concat(verify, harmless)...))
	}
	if !slices.Equal(harmless, all) {
		steps = append(steps, onCommandLine("only if the checks may read that secret", slices.Concat(verify, all)...))
	}
	return steps
}

func readChange(r *Run) Suggestion { return suggest("read the change", "diff", r.ID) }
func readOutput(r *Run) Suggestion { return suggest("read the output", "logs", r.ID) }

// stepsByStatus goes by where the run stands: under way, applied, outdone by another, or in need of something.
func stepsByStatus(r *Run) []Suggestion {
	diff, logs := readChange(r), readOutput(r)
	best := bestSoFar(r)
	switch {
	case r.Status == Proposed:
		return []Suggestion{r.offer(Stop, "decline it; it is approved in the server's console")}
	case r.Status.IsLive():
		return []Suggestion{suggest("follow it to its end", "attach", r.ID), r.offer(Stop, "stop it")}
	case r.Baseline.IsZero() && r.Verdict == "": // it never started
		return nil
	case r.Status == Applied && r.LastLanding().BranchOnly:
		return []Suggestion{
			suggest("print it for a pull request", "show", r.ID, "--markdown"),
			r.offer(Undo, "delete its branch again"),
		}
	case r.Status == Applied:
		return []Suggestion{r.offer(Undo, "take the change out again")}
	case r.HasLanded() && r.isJudged():
		rest := r.offerApply("a part is applied; land the rest")
		return []Suggestion{diff, rest}
	case r.DecidedBy != "":
		return []Suggestion{diff, suggest("take out the attempt that is applied", "undo", r.DecidedBy)}
	case r.Status == Interrupted && best != "":
		return []Suggestion{
			suggest("read the best attempt so far", "diff", best),
			suggest("write it to your files", "apply", best),
		}
	case r.hasTasksLeft():
		return []Suggestion{logs, r.offer(Resume, "go on with the tasks that are not done")}
	case r.Status == Rejected:
		return stepsAfterRejection(r)
	case needsPackages(r):
		return []Suggestion{
			diff,
			onCommandLine("install those packages in a sandbox, and check again", "verify", r.ID, "--setup"),
			r.offer(Verify, "or check again once you have installed them"),
		}
	case r.Kind == KindTree && len(r.Files) > 0 && r.Verdict != Failed && r.isJudged():
		return stepsForStaged(r)
	}
	return stepsByVerdict(r)
}

// stepsByVerdict is for a run that waits for its user, and about which nothing else is special.
func stepsByVerdict(r *Run) []Suggestion {
	diff, logs := readChange(r), readOutput(r)
	hasChange := len(r.Files) > 0
	switch {
	case r.Verdict == Failed && r.isJudged() && hasChange && r.Kind != KindTree:
		return []Suggestion{logs, r.offerApply("land it, as the check failed before too")}
	case r.Status == Failed && hasChange && r.Kind != KindTree:
		return []Suggestion{logs, onCommandLine("look into it, or mend it by hand", "edit", r.ID)}
	case r.Status == Failed && !r.Candidate.IsZero():
		return []Suggestion{logs, onCommandLine("open a shell on this tree", "exec", "--run", r.ID)}
	case r.Verdict == NoWorse && r.Evidence().NeedsItsTests():
		return []Suggestion{diff, r.offerApply("if its edits to the tests are right, and the old failures may stay")}
	case r.Verdict == NoWorse && r.FailsInANewWay():
		return []Suggestion{diff, r.offerApply("if the tests that fail in a new way are no worse for it")}
	case r.Verdict == NoWorse:
		return []Suggestion{diff, r.offerApply("land it, as those tests failed before too")}
	case r.Verdict == TestsChanged && len(r.Tests.Files) == 0:
		return []Suggestion{diff, r.offerApply("if those tests are no longer needed")}
	case r.Verdict == TestsChanged:
		return []Suggestion{diff, r.offerApply("if its edits to the tests are right")}
	case r.Verdict == Unverified && hasChange && slices.ContainsFunc(r.Checks, hasPassed):
		return []Suggestion{diff, r.offer(Apply, "land it all the same", "--unverified")}
	case r.Verdict == Verified && hasChange:
		return append([]Suggestion{diff, r.offer(Apply, "write it to your files")}, offerCommit(r)...)
	case r.Verdict == Unverified && hasChange:
		return []Suggestion{
			onCommandLine("no check has tested it; give it one", "verify", r.ID, "--check-cmd", "COMMAND"),
			r.offer(Apply, "or land it unchecked", "--unverified"),
		}
	case r.Verdict == Unverified && len(r.Checks) > 0:
		const purpose = "give a check that runs your tests"
		return []Suggestion{logs, onCommandLine(purpose, "verify", r.ID, "--check-cmd", "COMMAND")}
	case r.Verdict == Unverified:
		const purpose = "no check was found; give one, or add [checks.NAME] to aether.toml"
		return []Suggestion{onCommandLine(purpose, "verify", "--check-cmd", "COMMAND")}
	case hasChange || r.KeptBy != "":
		return []Suggestion{logs, r.offer(Verify, "judge the work that it left")}
	case r.Status == AgentFailed, r.Status == Failed:
		return []Suggestion{logs}
	}
	return nil
}

// offerCommit returns the apply that ends in a commit, if the run began where one can be made.
func offerCommit(r *Run) []Suggestion {
	if r.Head == nil || r.Head.Commit == "" || r.Head.Operation != "" {
		return nil
	}
	return []Suggestion{r.offer(Apply, "or write it, and commit it", "--commit")}
}

// stepsForStaged has no apply, as the change is in the user's files already.
func stepsForStaged(r *Run) []Suggestion {
	switch r.Verdict {
	case Verified:
		return nil
	case TestsChanged:
		accept := onCommandLine("if its edits to the tests are right", "verify", r.ID, "--"+FlagAcceptTests)
		return []Suggestion{readChange(r), accept}
	case Unverified:
		return []Suggestion{onCommandLine("give it a check that tests it", "verify", r.ID, "--check-cmd", "COMMAND")}
	}
	return []Suggestion{readOutput(r)}
}

func needsPackages(r *Run) bool {
	lacks := r.Packages != nil && !r.Packages.SetUp && (r.Packages.Untested || len(r.Packages.Missing()) > 0)
	return lacks && (r.Status == Failed || r.Verdict == Unverified)
}

// offerPackages returns the follow-up in which the agent can install packages, if it has missed that.
func offerPackages(r *Run) []Suggestion {
	canFollow := !r.Status.IsLive() && r.Status != Applied && !r.Candidate.IsZero()
	if !canFollow || !r.Agent.WantedPackages && !needsPackages(r) {
		return nil
	}
	const purpose = "let the agent download packages"
	command := continueCommand(r) + " --allow-packages"
	switch r.Kind {
	case KindPrompt:
		return []Suggestion{{Command: command + ` "PROMPT"`, Purpose: purpose, CommandLineOnly: true}}
	case KindCommand:
		return []Suggestion{{Command: command + " -- COMMAND", Purpose: purpose, CommandLineOnly: true}}
	}
	return nil
}

func stepsAfterRejection(r *Run) []Suggestion {
	if slices.ContainsFunc(r.Violations, func(v Violation) bool { return v.Rule == RuleConflict }) {
		return []Suggestion{
			onCommandLine("resolve the conflicts by hand", "edit", r.ID),
			{Command: continueCommand(r) + " -- COMMAND", Purpose: "or with a command", CommandLineOnly: true},
		}
	}
	const mostPaths = 3
	drop := []string{"--drop", "PATTERN"}
	if len(r.Violations) <= mostPaths {
		drop = nil
		for _, violation := range r.Violations {
			drop = append(drop, "--drop", fromRoot(violation.Path))
		}
	}
	steps := []Suggestion{r.offer(Verify, "judge it again without those paths", drop...)}
	breaking := func(rule Rule) int {
		return slices.IndexFunc(r.Violations, func(v Violation) bool { return v.Rule == rule })
	}
	if breaking(RuleScope) >= 0 {
		const purpose = "or judge it under another scope, one pattern to a flag"
		steps = append(steps, onCommandLine(purpose, "verify", r.ID, "--scope", "GLOB"))
	}
	if AreOnlyProtected(r.Violations) {
		accept := append([]string{"verify", r.ID}, scopeFor(r.Violations)...)
		if r.Tests != nil && r.Tests.Accepted {
			accept = append(accept, "--"+FlagAcceptTests)
		}
		if r.Kind == KindPatch || r.Kind == KindRevision { // those paths are there on purpose
			return append([]Suggestion{readChange(r), onCommandLine("accept its protected paths", accept...)}, steps...)
		}
		steps = append(steps, onCommandLine("or judge it with the protected paths, once you have read them", accept...))
	}
	if i := breaking(RuleSensitive); i >= 0 && r.Withheld == nil {
		path := fromRoot(r.Violations[i].Path)
		const purpose = "or judge it with the hidden file, if it holds no secret"
		steps = append(steps, onCommandLine(purpose, "verify", r.ID, "--public", path))
	}
	return steps
}

// scopeFor returns the flags that let some protected paths pass.
func scopeFor(violations []Violation) []string {
	flags := []string{"--scope", "/**"}
	for _, violation := range violations {
		flags = append(flags, "--scope", fromRoot(violation.Path))
	}
	return flags
}

// bestSoFar returns the smallest verified attempt, or "". After a crash the run has not picked one.
func bestSoFar(r *Run) string {
	verified := slices.DeleteFunc(slices.Clone(r.Attempts), func(part Part) bool { return part.Status != Verified })
	if len(verified) == 0 {
		return ""
	}
	return slices.MinFunc(verified, CompareAttempts).ID
}

// keepPattern names the one path that was left behind with files to keep, if there is just one.
func keepPattern(r *Run) string {
	kept := r.IgnoredFiles.First
	for _, top := range r.LeftBehind.First {
		top = strings.TrimSuffix(top, "/")
		isOutside := func(path string) bool { return !strings.HasPrefix(path+"/", top+"/") }
		if !slices.ContainsFunc(kept, isOutside) {
			return fromRoot(top)
		}
	}
	if len(kept) == 1 {
		return fromRoot(kept[0])
	}
	return "PATH"
}

func hasPassed(check CheckResult) bool { return check.Status == CheckPassed }
