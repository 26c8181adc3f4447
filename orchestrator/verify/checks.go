package verify

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"aether/internal/phrase"
	"aether/internal/repo/tree"
	"aether/internal/shell"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// target is a tree on which checks run, and how they do.
type target struct {
	tree         *tree.Tree
	order        run.Order
	dependencies string
	label        string // says in the progress why the checks run
	logged       bool
	silent       bool // there is no progress
	noSecrets    bool
	fillsCaches  bool
	isBaseline   bool // it is judged by itself, and not as a change
	renaming     renaming
	// watch and measure have the files of which to learn whether they are opened, and which of their lines run.
	watch, measure []string
}

// withTree returns the target for a tree that has only a part of the change, with nothing watched or measured.
func (t target) withTree(other *tree.Tree, label string) target {
	t.tree, t.label = other, label
	t.watch, t.measure = nil, nil
	t.renaming.isEdited = false
	return t
}

// checker runs checks. Each has a sandbox of its own, so none can disturb another.
type checker struct {
	runner   executor.Runner
	owner    string
	logs     run.Logs
	progress run.Progress
	splitter *splitter
}

// each checks out a target, and calls do for each check there, several at once.
func (c checker) each(
	ctx context.Context, t target, checks []run.Check, do func(ctx context.Context, i int, p *placedCheck) error,
) error {
	info, err := c.runner.Info(ctx)
	if err != nil {
		return err
	}
	workspace, err := c.runner.Checkout(ctx, executor.Source{
		Owner:        c.owner,
		Tree:         t.tree.ID,
		Order:        t.order,
		Access:       executor.Throwaway,
		Dependencies: t.dependencies,
		Checks:       checks,
		FillCaches:   t.fillsCaches,
	})
	if err != nil {
		return err
	}
	defer workspace.Close()
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(info.Parallel)
	for i, check := range checks {
		if err = context.Cause(running); err != nil {
			break
		}
		p := &placedCheck{checker: c, workspace: workspace, target: t, check: check}
		if t.logged { // here, so that the logs are in the checks' order
			if p.firstLog, err = c.logs.Create(p.title(""), false); err != nil {
				break
			}
		}
		group.Go(func() error { return do(running, i, p) })
	}
	if failure := group.Wait(); failure != nil {
		return failure
	}
	if err == nil && t.fillsCaches {
		c.runner.CachesFilled(checks)
	}
	return err
}

// placedCheck is one check in a workspace, where it can run any number of times.
type placedCheck struct {
	checker   checker
	workspace executor.Workspace
	target    target
	check     run.Check
	firstLog  run.Log // nil once it is used, or if the target is not logged
}

// variation is how one run of a check differs from the plain command.
type variation struct {
	only, skip []string
	measured   bool
	// maySplit lets it run in shards, if the check has them.
	maySplit bool
	// why goes into the title of a further run. One that has none is left out of the logs and the progress.
	why string
}

// checkRun is one run of a check.
type checkRun struct {
	result   run.CheckResult
	report   *run.Report // nil if no known runner ran
	lines    []executor.Lines
	unopened []string
}

func (p *placedCheck) title(why string) string {
	labels := slices.DeleteFunc([]string{p.target.label, why}, func(label string) bool { return label == "" })
	if len(labels) == 0 {
		return "check " + p.check.Name
	}
	return "check " + p.check.Name + " (" + strings.Join(labels, ", ") + ")"
}

// runFirst runs the check as it is. It must be called before runAgain, and only once.
func (p *placedCheck) runFirst(ctx context.Context) (checkRun, error) {
	return p.runShown(ctx, variation{measured: true, maySplit: true}, p.firstLog)
}

// runAgain runs the check once more.
func (p *placedCheck) runAgain(ctx context.Context, v variation) (_ checkRun, err error) {
	if v.why == "" {
		return p.run(ctx, v, io.Discard)
	}
	var log run.Log
	if p.target.logged {
		if log, err = p.checker.logs.Create(p.title(v.why), false); err != nil {
			return checkRun{}, err
		}
	}
	return p.runShown(ctx, v, log)
}

// runShown takes a log, which may be nil, and closes it.
func (p *placedCheck) runShown(ctx context.Context, v variation, log run.Log) (a checkRun, err error) {
	if !p.target.silent {
		end := p.checker.progress.Step(p.title(v.why))
		defer func() {
			detail := cmp.Or(a.result.Reason, executor.Result{ExitCode: a.result.ExitCode}.Describe(err))
			end(err == nil && !a.result.Fails(), detail)
		}()
	}
	if log == nil {
		return p.run(ctx, v, io.Discard)
	}
	a, err = p.run(ctx, v, log)
	// A check that has filled the disk is judged for that, though its log was cut short by it.
	if closeErr := log.Close(); a.result.Status != run.CheckFailed || !errors.Is(closeErr, syscall.ENOSPC) {
		err = errors.Join(err, closeErr)
	}
	a.result.Log, a.result.LogSHA256 = log.Name(), log.SHA256()
	return a, err
}

func (p *placedCheck) run(ctx context.Context, v variation, output io.Writer) (checkRun, error) {
	result := run.CheckResult{Name: p.check.Name, Command: p.check.Command()}
	if !leadsToFolder(p.target.tree, p.check.Dir) { // many test runners pass in an empty one
		result.Status = run.CheckFailed
		result.ExitCode = shell.NotFoundCode
		result.Reason = "its folder " + p.check.Dir + " is not in the tree"
		return checkRun{result: result, unopened: p.target.watch}, nil
	}
	step := executor.CheckStep(p.check)
	step.NoSecrets = p.target.noSecrets
	step.Only, step.Skip = v.only, v.skip
	step.Watch = p.target.watch
	if v.measured && !p.check.NoCoverage {
		step.Measure = p.target.measure
	}
	var ended executor.Result
	var err error
	if v.maySplit && hasShards(p.check) {
		ended, result.Shards, err = p.checker.splitter.run(ctx, p, step, output)
	} else {
		ended, err = p.workspace.Run(ctx, step, executor.IO{Stdout: output})
	}
	if err != nil {
		return checkRun{}, err
	}
	result.Status, result.Reason = statusOf(ended)
	result.ExitCode = ended.ExitCode
	result.DurationMS = ended.Duration.Milliseconds()
	result.RanNoTest = ended.RanNoTest
	result.Denied = ended.Denial
	result.Lacks = ended.Lacks
	return checkRun{result: result, report: ended.Report, lines: ended.Lines, unopened: ended.Unopened}, nil
}

// statusOf goes by the exit code and by the report. Either can fail a check, and neither can make up for the other.
func statusOf(ended executor.Result) (status run.CheckStatus, reason string) {
	report := cmp.Or(ended.Report, &run.Report{})
	switch {
	case ended.TimedOut:
		return run.CheckTimeout, ended.Stopped
	case !ended.Succeeded() && !ended.RanNoTest:
		return run.CheckFailed, ended.Stopped
	case len(ended.Rewritten) > 0:
		return run.CheckMutated, "rewrote " + phrase.Few(ended.Rewritten)
	case len(report.Errors) > 0:
		return run.CheckFailed, "it exited with 0, though its tests did not all run"
	case run.CountsOf(report.Tests).Failed > 0:
		return run.CheckFailed, "it exited with 0, though a test fails"
	case ended.RanNoTest:
		return run.CheckSkipped, "it ran no test"
	}
	return run.CheckPassed, ""
}

// leadsToFolder leaves a path through a link for the sandbox to try.
func leadsToFolder(t *tree.Tree, dir string) bool {
	isLink := func(path string) bool { return t.File(path) != nil && t.File(path).Mode == tree.Symlink }
	return dir == "" || dir == "." || t.HasFolder(dir) || slices.ContainsFunc(append(tree.Parents(dir), dir), isLink)
}

// tests returns those that the run reported.
func (a checkRun) tests() []run.Test {
	if a.report == nil {
		return nil
	}
	return a.report.Tests
}

// failing names the tests that failed.
func (a checkRun) failing() (names []string) {
	for _, test := range a.tests() {
		if test.Outcome == run.TestFailed {
			names = append(names, test.Name)
		}
	}
	return names
}

// failsByTests reports whether the run failed, and its tests may be all there is to that.
func (a checkRun) failsByTests() bool {
	return a.result.Status == run.CheckFailed && !a.wasStopped() && a.failing() != nil && len(a.report.Errors) == 0
}

// wasStopped reports whether the run was cut short by a limit, or never started.
func (a checkRun) wasStopped() bool {
	return a.result.Status == run.CheckTimeout || a.result.Reason != "" && a.result.ExitCode != 0
}
