package run

import (
	"fmt"
	"strings"
	"testing"

	"aether/internal/problem"
	"aether/internal/repo/tree"
)

const (
	needsTests    = "it passes only with its own edits to a_test.go"
	failsAsBefore = "a check fails on it, as it does without the change"
	noPackages    = "the checks did not have the packages that it needs"
	failsAnew     = "a check fails on it, and --accept-failures covers only failures that are there without the change"
	notShown      = "no check has shown that it works"
)

func allowing(allowed Overrides) ApplyOptions { return ApplyOptions{Overrides: allowed} }

func TestCanApplyForEveryStatus(t *testing.T) {
	refusals := map[Status]string{
		Proposed:     "it is still proposed",
		Queued:       "it is still queued",
		Running:      "it is still running",
		Verified:     "",
		Applied:      "",
		Undone:       "",
		Unchanged:    "",
		Failed:       "a check fails on it",
		NoWorse:      failsAsBefore,
		Unverified:   notShown,
		TestsChanged: needsTests,
		Rejected:     "the gate rejected it",
		AgentFailed:  "its change was never checked (status: agent-failed)",
		Errored:      "its change was never checked (status: error)",
		Interrupted:  "its change was never checked (status: interrupted)",
	}
	for _, status := range Statuses {
		want, ok := refusals[status]
		if !ok {
			t.Fatalf("the status %s has no case", status)
		}
		wantRefusal(t, string(status), runWith(status).CanApply(Settings{}, ApplyOptions{}), want)
		if status == Unverified || status == TestsChanged || status == NoWorse {
			want = ""
		}
		if status == Failed {
			want = failsAnew
		}
		wantRefusal(t, string(status)+" with every override", runWith(status).CanApply(Settings{}, allowing(allOverrides)), want)
	}
}

func TestEachRefusalYieldsOnlyToItsOwnOverride(t *testing.T) {
	overrides := map[string]Overrides{
		"unverified":   {Unverified: true},
		"accept-tests": {AcceptTests: true},
		"fewer checks": {FewerChecks: true},
		"objection":    {Objection: true},
		"here":         {Here: true},
	}
	reviewed := func(opinion Opinion) *Run {
		return runWith(Verified, func(r *Run) { r.Review = &Review{Opinion: opinion} })
	}
	project := []Check{{Name: "test", Args: []string{"make", "test"}}}
	replaced := Settings{Allowlist: project, Checks: []Check{{Name: "test", Args: []string{"true"}}}}
	for _, c := range []struct {
		run               *Run
		settings          Settings
		override, refusal string
	}{
		{runWith(Unverified), Settings{}, "unverified", notShown},
		{runWith(Verified, lackingPackages), Settings{}, "unverified", noPackages},
		{runWith(TestsChanged), Settings{}, "accept-tests", needsTests},
		{runWith(Verified), Settings{Allowlist: project}, "fewer checks", "it ran without these project checks: test"},
		{runWith(Verified), replaced, "fewer checks", "it ran without these project checks: test"},
		{reviewed(Objected), Settings{}, "objection", "its review does not approve"},
		{reviewed(Inconclusive), Settings{}, "objection", "its review does not approve"},
		{reviewed(Approved), Settings{Allowlist: project, Checks: project}, "", ""},
	} {
		for name, allowed := range overrides {
			want := c.refusal
			if name == c.override {
				want = ""
			}
			wantRefusal(t, "with "+name, c.run.CanApply(c.settings, allowing(allowed)), want)
		}
	}
}

func TestARunCanNeedTwoOverrides(t *testing.T) {
	r := runWith(TestsChanged, withoutChecks)
	equal(t, "flags", r.NeededOverrides(), []string{FlagAcceptTests, FlagUnverified})
	wantRefusal(t, "accept-tests", r.CanApply(Settings{}, allowing(Overrides{AcceptTests: true})), notShown)
	wantRefusal(t, "both", r.CanApply(Settings{}, allowing(Overrides{AcceptTests: true, Unverified: true})), "")
	err := r.CanApply(Settings{}, allowing(Overrides{Unverified: true}))
	wantRefusal(t, "unverified", err, needsTests)
	equal(t, "hint", problem.HintOf(err),
		"read them with `aether diff r1`; if they are right, run `aether apply r1 --accept-tests --unverified`")
}

func TestAnAppliedRunKeepsTheOverridesThatItHad(t *testing.T) {
	r := runWith(TestsChanged, withoutChecks)
	equal(t, "before the apply", r.GrantedOverrides(Overrides{}), Overrides{})
	r.Status = Applied
	wantRefusal(t, "applying again", r.CanApply(Settings{}, ApplyOptions{}), "")
	equal(t, "after it", r.GrantedOverrides(Overrides{}), Overrides{AcceptTests: true, Unverified: true})
	r.Status = Undone
	wantRefusal(t, "after an undo", r.CanApply(Settings{}, ApplyOptions{}), needsTests)
}

func TestNoOverrideLandsATreeThatWasNotJudged(t *testing.T) {
	for _, status := range []Status{Verified, Unverified, TestsChanged, Applied, Undone} {
		for _, judged := range []tree.ID{{}, baselineID, otherID} {
			r := runWith(status)
			r.Judged = judged
			want := fmt.Sprintf("its change was never checked (status: %s)", status)
			wantRefusal(t, string(status), r.CanApply(Settings{}, allowing(allOverrides)), want)
		}
	}
}

func TestSomeRefusalsYieldToNoOverride(t *testing.T) {
	ofTree := runWith(Verified, func(r *Run) { r.Kind = KindTree })
	followUp := runWith(Unchanged, func(r *Run) { r.Candidate = candidateID })
	for refusal, r := range map[string]*Run{
		"it only ran the checks, so there is no change to apply":                       ofTree,
		"another attempt at the same task is applied, in run r2":                       runWith(Verified, outdone),
		"it changed nothing itself, and no check has seen the work that it started on": followUp,
		"its plan is not done without ui":                                              runWith(Failed, halfDone),
	} {
		wantRefusal(t, "CanApply", r.CanApply(Settings{}, allowing(allOverrides)), refusal)
	}
}

func TestCanApplyMergedGoesByTheMergedEvidence(t *testing.T) {
	for _, c := range []struct {
		merged  Status
		allowed Overrides
		refusal string
	}{
		{Verified, Overrides{}, ""},
		{Unverified, Overrides{Unverified: true}, ""},
		{Unverified, Overrides{}, "merged with your edits, " + notShown},
		{TestsChanged, Overrides{Unverified: true}, "merged with your edits, " + needsTests},
		{Failed, allOverrides, "merged with your edits, it fails a check"},
		{Rejected, allOverrides, "merged with your edits, it breaks the scope rule: Makefile is outside the scope"},
	} {
		err := runWith(Verified).CanApplyMerged(WithEdits, runWith(c.merged).Evidence(), allowing(c.allowed))
		wantRefusal(t, string(c.merged), err, c.refusal)
	}
}

func TestCanLandOnWantsTheRunsCommitAndNoOperationUnderWay(t *testing.T) {
	main, topic := Head{Branch: "main", Commit: "aaa"}, Head{Branch: "topic", Commit: "bbb"}
	detached := Head{Commit: "ccc"}
	rebase := Head{Commit: "aaa", Operation: "rebase", Step: "1"}
	nextStop := Head{Commit: "aaa", Operation: "rebase", Step: "2"}
	for _, c := range []struct {
		name      string
		began     *Head
		now       Head
		hasCommit bool
		allowed   Overrides
		refusal   string
	}{
		{name: "without git"},
		{name: "the same branch, rewritten", began: &main, now: Head{Branch: "main", Commit: "ddd"}},
		{name: "another branch with the commit", began: &main, now: topic, hasCommit: true},
		{name: "before the first commit", began: &Head{Branch: "main"}, now: topic},
		{name: "--here", began: &main, now: topic, allowed: Overrides{Here: true}},
		{name: "the same stop of a rebase", began: &rebase, now: rebase},
		{name: "asked in advance, on the same branch", began: &main, now: main, allowed: Overrides{OnlyOn: &main}},
		{
			name: "another branch", began: &main, now: topic,
			refusal: "it began on the branch main, and the branch topic lacks its commit aaa",
		},
		{
			name: "another detached commit", began: &Head{Commit: "aaa"}, now: detached,
			refusal: "it began on the detached commit aaa, and the detached commit ccc lacks its commit aaa",
		},
		{
			name: "asked in advance", began: &main, now: topic, hasCommit: true, allowed: Overrides{OnlyOn: &main},
			refusal: "you have switched from the branch main to the branch topic since it began",
		},
		{
			name: "a later stop", began: &rebase, now: nextStop, allowed: allOverrides,
			refusal: "git is in the middle of a rebase",
		},
		{name: "git am", now: Head{Operation: "am"}, refusal: "git is in the middle of a `git am`"},
	} {
		r := Run{Head: c.began}
		wantRefusal(t, c.name, r.CanLandOn(Destination{Head: c.now, HasRunsCommit: c.hasCommit}, allowing(c.allowed)), c.refusal)
	}
}

func TestAHintKeepsWhatWasAsked(t *testing.T) {
	r := runWith(Unverified)
	r.ID, r.Head = "abc", &Head{Branch: "main", Commit: "aaa"}
	commit := ApplyOptions{Delivery{Commit: true, Message: "a b"}, Overrides{Unverified: true}}
	here := ApplyOptions{Delivery{Paths: []string{"a"}}, Overrides{Unverified: true, Here: true}}
	for want, err := range map[string]error{
		"--unverified --here":                   r.CanApply(Settings{}, allowing(Overrides{Here: true})),
		"--unverified --here --commit -m 'a b'": r.CanLandOn(Destination{Head: Head{Branch: "topic"}}, commit),
		"--unverified --here -- a":              r.CanLandOn(Destination{Head: Head{Operation: "merge"}}, here),
		"--unverified --commit -m 'a b'":        r.CanApply(Settings{Allowlist: []Check{{Name: "test"}}}, commit),
		"--unverified":                          r.CanCommitOn(nil, commit),
	} {
		if hint := problem.HintOf(err); !strings.Contains(hint, "`aether apply abc "+want+"`") {
			t.Errorf("got %q, want %q in it", hint, want)
		}
	}
}

func TestAPathThatIsNotUTF8CanBeDropped(t *testing.T) {
	r := &Run{ID: "abc", Status: Rejected, KeptBy: "abc", Violations: []Violation{{Path: QuotePath("caf\xe9")}}}
	r.Verdict = Rejected
	equal(t, "the first step", NextSteps(r)[0].Command, "aether verify abc --drop '/caf*'")
}
