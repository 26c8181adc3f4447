package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"aether/internal/config"
	"aether/internal/files"
	"aether/internal/phrase"
	"aether/internal/runlog"
	"aether/internal/snapshot"
	"aether/internal/store"
	"aether/internal/tree"
	"aether/sandbox"
)

// checkRun is one check on one tree.
type checkRun struct {
	config.Check
	tree      *tree.Tree
	output    io.Writer
	noSecrets bool
	// fillAs, if set, is the stamp under which to keep the build cache. Only the baseline may fill it.
	fillAs string
}

// verifyChange runs on candidate the checks that the change calls for, and says of each that
// fails how it ends on the baseline.
func (j *job) verifyChange(ctx context.Context, candidate *tree.Tree) ([]store.Check, error) {
	changes := tree.Diff(j.baseline.Tree, candidate)
	var results []store.Check
	for _, check := range j.settings.Checks {
		if len(check.Paths) > 0 && !slices.ContainsFunc(changes, func(c tree.Change) bool { return check.Paths.Match(c.Path) }) {
			reason := "none of its paths changed"
			if !slices.ContainsFunc(candidate.Files, func(file tree.File) bool { return check.Paths.Match(file.Path) }) {
				reason = "its paths match no file at all; are they misspelt?"
			}
			results = append(results, store.Check{Name: check.Name, Command: commandOf(check), Status: store.CheckSkipped, Reason: reason})
			continue
		}
		result, err := j.loggedCheck(ctx, checkRun{Check: check, tree: candidate})
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	for i, check := range j.settings.Checks {
		if !results[i].Status.Fails() {
			continue
		} else if results[i].OnBaseline = j.onBaseline[check.Name]; results[i].OnBaseline != "" {
			continue
		}
		end := j.observer.Step("check " + check.Name + " (baseline)")
		result, err := j.check(ctx, checkRun{Check: check, tree: j.baseline.Tree})
		end(err == nil && !result.Status.Fails(), string(result.Status))
		if err != nil {
			return results, err
		}
		results[i].OnBaseline, j.onBaseline[check.Name] = result.Status, result.Status
	}
	return results, nil
}

// verifyBaseline runs every check on the baseline, and keeps what they build.
func (j *job) verifyBaseline(ctx context.Context) (results []store.Check, err error) {
	for i, check := range j.settings.Checks {
		run := checkRun{Check: check, tree: j.baseline.Tree}
		if len(j.secretEnv) == 0 { // a secret could end up in the cache
			run.fillAs = j.stampAfter(i)
		}
		result, err := j.loggedCheck(ctx, run)
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

// partialStamp marks a cache that helps, but that not every check has filled.
const partialStamp = "partial"

func (j *job) stampAfter(check int) string {
	if check == len(j.settings.Checks)-1 {
		return j.tools.stamp
	}
	return partialStamp
}

func (j *job) loggedCheck(ctx context.Context, c checkRun) (store.Check, error) {
	title := "check " + c.Name
	if j.run.Status != store.Running {
		title += " (merged)"
	}
	log, err := runlog.Create(j.home.logs(j.run.ID), title, j.secrets, nil)
	if err != nil {
		return store.Check{}, err
	}
	end := j.observer.Step(title)
	c.output = log
	result, err := j.check(ctx, c)
	result.Log, err = log.Name(), errors.Join(err, log.Close())
	end(err == nil && !result.Status.Fails(), cmp.Or(result.Reason, describeOutcome(outcome{code: result.ExitCode}, err)))
	return result, err
}

// check runs one check in a fresh sandbox.
func (j *job) check(ctx context.Context, c checkRun) (store.Check, error) {
	if !leadsToFolder(c.tree, c.Dir) { // many test runners pass in an empty one
		return store.Check{Name: c.Name, Command: commandOf(c.Check), Status: store.CheckFailed, ExitCode: notRunCode, Reason: "its folder " + c.Dir + " is not in the tree"}, nil
	}
	sealed, err := j.seal(ctx, c.tree)
	if err != nil {
		return store.Check{}, err
	}
	var rewritten []string
	ended, err := j.runStep(ctx, step{
		Spec:     sandbox.Spec{Args: c.Args, Env: c.Env, WorkDir: c.Dir, Stdout: c.output},
		checkout: sealed, timeout: c.Timeout, noSecrets: c.noSecrets,
		inspect: func(worktree, cache *sandbox.Layer) (err error) {
			j.fillCache(ctx, cache, c.fillAs)
			rewritten, err = rewrittenFiles(worktree, c)
			return err
		},
	})
	if err != nil {
		return store.Check{}, err
	}
	result := store.Check{Name: c.Name, Command: commandOf(c.Check), ExitCode: ended.code, DurationMS: ended.duration.Milliseconds(), Reason: ended.stopped}
	switch {
	case ended.timedOut:
		result.Status = store.CheckTimeout
	case !ended.succeeded():
		result.Status = store.CheckFailed
	case len(rewritten) > 0:
		result.Status, result.Reason = store.CheckMutated, "rewrote "+phrase.Few(rewritten)
	default:
		result.Status = store.CheckPassed
	}
	return result, nil
}

// notRunCode is what a shell gives for a command that it cannot start.
const notRunCode = 127

// leadsToFolder leaves a path through a link for the sandbox to try.
func leadsToFolder(t *tree.Tree, dir string) bool {
	return dir == "" || dir == "." || t.HasFolder(dir) || slices.ContainsFunc(append(tree.Parents(dir), dir), func(path string) bool {
		return t.File(path) != nil && t.File(path).Mode == tree.Symlink
	})
}

func (j *job) fillCache(ctx context.Context, layer *sandbox.Layer, stamp string) {
	if layer == nil || stamp == "" {
		return
	} else if errors.Is(context.Cause(ctx), errWarmEnough) {
		stamp = j.tools.stamp
	} else if ctx.Err() != nil {
		stamp = partialStamp
	}
	if err := j.tools.cache.Fill(layer, stamp); err != nil { // that costs time and nothing else
		j.notef("could not keep the build cache: %v", err)
	}
}

// rewrittenFiles lists the files of the tree whose bytes a check has changed without leave.
func rewrittenFiles(layer *sandbox.Layer, c checkRun) (rewritten []string, err error) {
	touched, err := layer.Touched()
	if err != nil {
		return nil, err
	}
	upper, err := files.OpenFolder(layer.Upper())
	if err != nil {
		return nil, err
	}
	defer upper.Close()
	for _, path := range touched {
		file := c.tree.File(path)
		if file == nil || c.Writes.Match(path) {
			continue
		}
		want := *file
		if stat, err := upper.Lstat(path); err == nil && want.Mode != tree.Symlink {
			if mode, _ := snapshot.ModeOf(&stat); mode == tree.Regular || mode == tree.Executable {
				want.Mode = mode // `chmod +x` changes no byte
			}
		}
		if same, _ := snapshot.Holds(upper, want); !same { // one that cannot be read is not known to be the same
			rewritten = append(rewritten, path)
		}
	}
	return rewritten, nil
}

func commandOf(check config.Check) string { return config.Quote(slices.Concat(check.Env, check.Args)) }
