// Package verify gathers the evidence for a tree: the gate, the checks and their tests beside the baseline's,
// the old tests, the lines that ran, and the proof. What that evidence comes to is for run.Evidence to say.
package verify

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"aether/internal/repo/tree"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// Repository is what a verifier needs to know of the files in trees.
type Repository interface {
	// Gate returns what is wrong with the change between two trees.
	Gate(ctx context.Context, from, to *tree.Tree) ([]run.Violation, error)
	// SplitTests parts that change into its tests and its code.
	SplitTests(ctx context.Context, from, to *tree.Tree, checks []run.Check) (Split, error)
}

// Config is what a Verifier is made from.
type Config struct {
	Runner     executor.Runner
	Owner      string
	Repository Repository
	Memory     Memory
	Baseline   *tree.Tree
	Settings   run.Settings
	Logs       run.Logs
	Progress   run.Progress
	// Label, if set, goes beside the name of each check on a candidate, such as "merged".
	Label string
	// NoRun says that nobody can read the logs later, so that a failure must quote them.
	NoRun bool
}

// Verifier judges changes to one baseline, one at a time. The caller must Close it.
type Verifier struct {
	config    Config
	checker   checker
	installer *installer
	baseline  *baseline
	isPart    bool // the baseline is that of the run which this one is a part of
	hasWaited bool // for the build caches
}

// New returns a Verifier.
func New(config Config) *Verifier {
	v := &Verifier{
		config:    config,
		checker:   checker{config.Runner, config.Owner, config.Logs, config.Progress, newSplitter(config)},
		installer: &installer{config: config},
	}
	v.baseline = newBaseline(config, v.checker, v.installer)
	return v
}

// NewPart returns a Verifier for a task or an attempt of this one's run. The baseline's checks run once for both.
func (v *Verifier) NewPart(config Config) *Verifier {
	part := New(config)
	part.baseline.close()
	part.baseline, part.isPart = v.baseline, true
	return part
}

// Candidate is a tree to judge.
type Candidate struct {
	Tree  *tree.Tree // nil if it was too large to read
	Order run.Order
	// Start is the work that a task or a narrowed request began on, if that is not the baseline.
	Start *tree.Tree
	// Violations are known already. For its path, each stands in place of what the gate finds.
	Violations []run.Violation
	// IsImported says that it is a patch or a commit. That is checked even if the gate finds protected paths in it:
	// no agent will take them out, and they do harm only on the host or in CI.
	IsImported bool
}

// StartBaseline starts the checks on the baseline, in the background, so that they are done when the change is.
// They fill the build caches, if those are stale.
func (v *Verifier) StartBaseline(ctx context.Context) error {
	if v.isPart {
		return nil
	}
	return v.baseline.start(ctx, v.config.Settings.BaselineChecks(), true)
}

// Change gates a candidate and, if it passes, runs the checks that it calls for.
// With an error, it returns what it had found until then.
func (v *Verifier) Change(ctx context.Context, candidate Candidate) (e run.Evidence, err error) {
	if e.Violations, err = v.gate(ctx, candidate); err != nil {
		return e, err
	}
	if len(e.Violations) > 0 && (!candidate.IsImported || !run.AreOnlyProtected(e.Violations)) {
		return e, nil
	}
	e.Tree = candidate.Tree.ID
	var called []run.Check
	called, e.Checks = v.selectChecks(candidate.Tree)
	split, err := v.split(ctx, candidate.Tree, called)
	e.Findings = split.Findings
	if err != nil || len(called) == 0 {
		e.Tests = split.edits()
		return e, err
	}
	if !v.hasWaited {
		v.hasWaited = true
		v.baseline.awaitWarmUp(ctx, v.config.Progress)
	}
	installed, err := v.Install(ctx, candidate.Tree)
	e.Packages = installed.Packages
	if errors.Is(err, executor.ErrSetup) && installed.Setup.ForChange {
		e.Checks = []run.CheckResult{installed.Setup.AsCheck()}
		return e, nil
	}
	if err != nil {
		return e, err
	}
	on := target{tree: candidate.Tree, order: candidate.Order, dependencies: installed.ID, label: v.config.Label, logged: true}
	err = v.runChecks(ctx, on, called, split, &e)
	dropPackageLacks(&e)
	return e, err
}

func (v *Verifier) split(ctx context.Context, candidate *tree.Tree, called []run.Check) (Split, error) {
	if len(called) == 0 {
		called = v.config.Settings.Checks
	}
	split, err := v.config.Repository.SplitTests(ctx, v.config.Baseline, candidate, called)
	for i, finding := range split.Findings {
		split.Findings[i].Path = run.QuotePath(finding.Path)
		split.Findings[i].Text = v.config.Logs.Redact(finding.Text)
	}
	return split, err
}

// runChecks adds to the evidence all that takes a sandbox.
func (v *Verifier) runChecks(ctx context.Context, on target, called []run.Check, split Split, e *run.Evidence) error {
	if !v.config.Settings.InstallsChanges() { // else the baseline may need no setting up at all
		if err := v.baseline.start(ctx, called, false); err != nil {
			return err
		}
	}
	on.renaming = renamingOf(split)
	awaitOld, abandonOld := v.startOldTests(ctx, on, split, called)
	defer abandonOld()
	observe(&on, split.Sources, v.config.Settings)
	notRun := e.Checks
	own, err := v.examineAll(ctx, on, called)
	e.Checks = inOrderOf(v.config.Settings.Checks, slices.Concat(notRun, v.resultsOf(own)))
	if err != nil {
		return err
	}
	if err := v.compare(ctx, own, split, e); err != nil || e.FailsAnew() {
		return err
	}
	old, err := awaitOld()
	if err != nil {
		return err
	}
	if showNewFailures(old, own) {
		e.Checks = inOrderOf(v.config.Settings.Checks, slices.Concat(notRun, v.resultsOf(own)))
		return v.compare(ctx, own, split, e)
	}
	e.Coverage = coverageOf(split.Sources, own, v.config.Settings)
	if e.Tests, err = v.judgeOldTests(ctx, split, own, old); err != nil {
		return err
	}
	if !v.config.Settings.Prove || e.IsInconclusive() {
		return nil
	}
	proof, err := v.prove(ctx, split, on, own)
	if err == nil {
		e.Checks = append(e.Checks, proof)
	}
	return err
}

// startOldTests runs the baseline's tests on the change's code, beside the change's own. The caller must call abandon.
func (v *Verifier) startOldTests(ctx context.Context, on target, split Split, called []run.Check) (wait func() (map[string]*examination, error), abandon func()) {
	ctx, cancel := context.WithCancel(ctx)
	byName := map[string]*examination{}
	var running errgroup.Group
	if checks := v.checksForOldTests(split, called); len(checks) > 0 {
		running.Go(func() error {
			withOldTests, err := split.OldTests(ctx)
			if err != nil || withOldTests.ID == on.tree.ID {
				return err
			}
			all, err := v.examineAll(ctx, on.withTree(withOldTests, "old tests"), checks)
			for _, x := range all {
				byName[x.result.Name] = x
			}
			return err
		})
	}
	wait = func() (map[string]*examination, error) { return byName, running.Wait() }
	return wait, func() {
		cancel()
		_ = running.Wait() // nobody needs the outcome any more
	}
}

// examineAll returns an examination of each check, or an error and those that ended before it.
func (v *Verifier) examineAll(ctx context.Context, on target, checks []run.Check) ([]*examination, error) {
	all := make([]*examination, len(checks))
	err := v.checker.each(ctx, on, checks, func(ctx context.Context, i int, p *placedCheck) error {
		all[i] = &examination{placed: p, baseline: v.baseline, progress: v.config.Progress}
		return all[i].examine(ctx)
	})
	return slices.DeleteFunc(all, func(x *examination) bool { return x == nil || x.result.Status == "" }), err
}

func (v *Verifier) resultsOf(all []*examination) (results []run.CheckResult) {
	for _, x := range all {
		results = append(results, x.finalResult(v.config.Logs))
	}
	return results
}

// compare adds to the evidence what the change does to each test.
func (v *Verifier) compare(ctx context.Context, own []*examination, split Split, e *run.Evidence) error {
	var diff testDiff
	for _, x := range own {
		if x.tests == nil && !v.baseline.isStarted(x.placed.check) {
			continue
		}
		before, err := v.baseline.outcomesOf(ctx, x.placed.check, v.config.Progress)
		if err != nil {
			return err
		}
		diff.add(x, before, split.Renames)
		addBaselinesLacks(e, x.placed.check, before)
	}
	saveUnlisted(diff.changes, own, v.config.Logs)
	e.TestDiff, e.TestTotals = listed(diff.changes, v.config.Logs), diff.totals
	return nil
}

// Baseline runs the checks on the baseline itself, and keeps what they build.
func (v *Verifier) Baseline(ctx context.Context) (e run.Evidence, err error) {
	e.Tree = v.config.Baseline.ID
	if checks := v.config.Settings.BaselineChecks(); len(checks) > 0 {
		err = v.examineBaseline(ctx, checks, &e)
	}
	for _, check := range v.config.Settings.Checks {
		if check.Standby == run.NotInstalled {
			e.Checks = append(e.Checks, skipped(check, "its dependencies are not installed"))
		}
	}
	return e, err
}

func (v *Verifier) examineBaseline(ctx context.Context, checks []run.Check, e *run.Evidence) error {
	installed, err := v.Install(ctx, v.config.Baseline)
	if err != nil {
		return err
	}
	on := target{tree: v.config.Baseline, dependencies: installed.ID, logged: true, isBaseline: true}
	// A secret could end up in a cache.
	on.fillsCaches = !v.baseline.hasSecrets() && v.config.Runner.CacheState(checks) != executor.CachesCurrent
	all, err := v.examineAll(ctx, on, checks)
	e.Checks = v.resultsOf(all)
	var failing []run.TestChange
	for _, x := range all {
		for _, change := range differences(x, outcomes{}) {
			if change.After == run.TestFailed || change.After == run.TestFlaky {
				change.Before = change.After
				failing = append(failing, change)
			}
		}
		if !x.result.Fails() && !x.result.Flipped && len(x.excused) == 0 { // so no test was kept from running
			v.baseline.remember(ctx, x.placed.check, x.outcomes())
		}
	}
	saveUnlisted(failing, all, v.config.Logs)
	e.TestDiff = listed(failing, v.config.Logs)
	return err
}

// Install returns the dependencies to run a tree with, after setting them up if the settings say how.
func (v *Verifier) Install(ctx context.Context, t *tree.Tree) (executor.Dependencies, error) {
	return v.installer.install(ctx, t)
}

// Setup returns the set-up to record with the run: the latest change's, or else the baseline's. It is nil if there was none.
func (v *Verifier) Setup() *run.SetupResult { return v.installer.recorded }

// Close ends the baseline's checks, if they are still going.
func (v *Verifier) Close() {
	if !v.isPart {
		v.baseline.close()
	}
}
