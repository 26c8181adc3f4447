package run

import (
	"slices"

	"aether/internal/phrase"
	"aether/internal/problem"
	"aether/internal/shell"
)

// ApplyOptions is all that an apply is asked: what to land and where, and what it may pass over.
// The commands in the hints of a refusal ask for the same.
type ApplyOptions struct {
	Delivery
	Overrides
}

// CanApply returns nil if a run that was made under these settings may land, and otherwise why not.
// A run that is applied passes, as git may have wiped its change since.
func (r *Run) CanApply(settings Settings, asked ApplyOptions) error {
	err := r.CanApplyWhole(asked)
	if asked.IsPart() {
		err = r.CanApplyPart()
	}
	if err != nil {
		return err
	}
	if r.Candidate == r.Baseline { // there is nothing to land
		return nil
	}
	if left := settings.ChecksLeftOut(); left != nil && !asked.FewerChecks {
		return refusal("it ran without these project checks: %s", phrase.Few(left)).
			Hint("to land it all the same, run `%s`", r.applyCommand(asked, asked.flags()))
	}
	if r.Review.Objects() && !asked.Objection {
		return refusal("its review does not approve").
			Hint("if you disagree, run `%s`", r.applyCommand(asked, asked.flags()))
	}
	return nil
}

// CanApplyPart passes any change that the gate has passed and the checks have seen, as a part gets its own verdict.
func (r *Run) CanApplyPart() error {
	wasChecked := r.isJudged() || r.Verdict == Failed && r.Judged == r.Candidate && !r.Judged.IsZero()
	if wasChecked && r.DecidedBy == "" && r.Unfinished() == nil && r.Kind != KindTree {
		return nil
	}
	return r.checkVerdict(Overrides{})
}

// checkVerdict is CanApplyWhole for a plain apply to the user's files.
func (r *Run) checkVerdict(allowed Overrides) error {
	return r.CanApplyWhole(ApplyOptions{Overrides: allowed})
}

// CanApplyWhole is the rule on the run's own verdict. It also holds for a part that is all that is left to land.
func (r *Run) CanApplyWhole(asked ApplyOptions) error {
	switch {
	case r.Status.IsLive():
		return refusal("it is still %s", r.Status).Hint("follow it with `aether attach %s`", r.ID)
	case r.Kind == KindTree:
		return refusal("it only ran the checks, so there is no change to apply").
			Hint("name the run to apply; see `aether ls`")
	case r.DecidedBy != "":
		return refusal("another attempt at the same task is applied, in run %s", r.DecidedBy).
			Hint("to take this one in its place, first run `aether undo %s`", r.DecidedBy)
	case r.Verdict == Unchanged && r.Candidate == r.Baseline:
		return nil
	case r.Status == Applied && r.isJudged():
		return nil
	case r.isJudged():
		return r.checkOverrides(asked)
	case r.Verdict == Unchanged:
		return refusal("it changed nothing itself, and no check has seen the work that it started on").
			Hint("judge that work with `aether verify %s`", r.ID)
	case r.Unfinished() != nil:
		return refusal("its plan is not done without %s", phrase.Few(r.Unfinished())).
			Hint("go on with `aether run --resume %s`", r.ID)
	case r.Verdict == Failed:
		reason := "a check fails on it"
		if asked.AcceptFailures {
			reason += ", and --" + FlagAcceptFailures + " covers only failures that are there without the change"
		}
		return refusal("%s", reason).Hint("see why with `aether logs %[1]s`, and mend it with `aether edit %[1]s`; "+
			"if the check is at fault, give another with `aether verify %[1]s --check-cmd 'COMMAND'`", r.ID)
	case r.Verdict == Rejected:
		return refusal("the gate rejected it").
			Hint("see why with `aether show %[1]s`; `aether verify %[1]s` with --drop or --scope judges it again", r.ID)
	}
	return refusal("its change was never checked (status: %s)", r.Status).
		Hint("check the work that it left with `aether verify %s`", r.ID)
}

// isJudged reports whether the run's verdict comes from checks, is about its very candidate, and is one that can land.
func (r *Run) isJudged() bool {
	failsAsBefore := r.Verdict == Failed && r.Evidence().Fails() && !r.Evidence().FailsAnew()
	canLand := failsAsBefore || slices.Contains([]Status{Verified, Unverified, TestsChanged, NoWorse}, r.Verdict)
	return canLand && r.Judged == r.Candidate
}

// applyCommand returns the command that lands the run as it was asked to, but with these overrides.
func (r *Run) applyCommand(asked ApplyOptions, overrides []string) string {
	words := []string{"aether", "apply", r.ID}
	for _, flag := range overrides {
		words = append(words, "--"+flag)
	}
	if asked.Here {
		words = append(words, "--here")
	}
	return shell.Quote(append(words, asked.args()...))
}

// applyHereCommand is applyCommand with --here.
func (r *Run) applyHereCommand(asked ApplyOptions, overrides []string) string {
	asked.Here = true
	return r.applyCommand(asked, overrides)
}

func (r *Run) checkOverrides(asked ApplyOptions) error {
	command := r.applyCommand(asked, r.NeededOverrides())
	evidence := r.Evidence()
	if evidence.Fails() && !asked.AcceptFailures {
		return refusal("a check fails on it, as it does without the change").
			Hint("see how with `aether show %s`; to land it all the same, run `%s`", r.ID, command)
	}
	if evidence.NeedsItsTests() && !asked.AcceptTests {
		return refusal("%s", r.Tests.Describe()).
			Hint("read them with `aether diff %s`; if they are right, run `%s`", r.ID, command)
	}
	if evidence.IsInconclusive() && !asked.Unverified {
		remedy := "check it with `aether verify " + r.ID + " --check-cmd 'COMMAND'`"
		if evidence.lacksPackages() {
			remedy = "install them and run `aether verify " + r.ID + "`, add --setup to have aether install them"
		}
		return refusal("%s", evidence.Doubts()[0]).Hint("%s, or land it as it is with `%s`", remedy, command)
	}
	return nil
}

func refusal(format string, args ...any) *problem.Error {
	return problem.New(problem.Refused, format, args...)
}
