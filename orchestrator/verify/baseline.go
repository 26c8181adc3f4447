package verify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"aether/orchestrator/executor"
	"aether/orchestrator/run"
)

// Memory keeps values from one run to the next. It may forget any.
type Memory interface {
	Load(key string, into any) (found bool)
	Store(key string, value any)
}

const (
	// warmUpGrace is how long the checks wait for the baseline's to fill the build caches. By then those have mostly
	// finished compiling, and the rest of a long test suite would add nothing.
	warmUpGrace = time.Minute
	// outcomeLifetime is how long the baseline's outcomes are kept. The machine can change under them.
	outcomeLifetime = 24 * time.Hour
)

// remembered is what Memory has of a check's last run on a baseline.
type remembered struct {
	Outcomes outcomes  `json:"outcomes"`
	Context  string    `json:"context"` // a digest of the tree and the environment
	At       time.Time `json:"at"`
}

// baseline knows how the checks end without the change. A run shares it with its parts. It is safe for concurrent use.
type baseline struct {
	config    Config
	checker   checker
	installer *installer
	// life ends at close. The checks go on under it, whichever part has asked for them.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
	// isBorrowing says that the user's own builds stand in for the build caches until those are filled.
	isBorrowing atomic.Bool

	mutex  sync.Mutex
	checks map[string]*baselineCheck // by name
	warm   chan struct{}             // closed once the build caches are filled; nil if they were not stale
	// dependencies has no ID until they are installed, and cannotRun is set if that has failed.
	dependencies executor.Dependencies
	cannotRun    bool
}

// baselineCheck is one check on the baseline. The rest of it is set when done is closed, and then guarded by the mutex.
type baselineCheck struct {
	done     chan struct{}
	outcomes outcomes
	err      error
	// isFromMemory says that an earlier run found these outcomes. Confirmed has the tests that this one has run again.
	isFromMemory bool
	confirmed    map[string]bool
	// isAwaited is set by the first who waits for it. The others need not say so again.
	isAwaited atomic.Bool
}

func newBaseline(config Config, checker checker, installer *installer) *baseline {
	b := &baseline{config: config, checker: checker, installer: installer, checks: map[string]*baselineCheck{}}
	b.life, b.end = context.WithCancel(context.Background())
	return b
}

func (b *baseline) close() {
	b.end()
	b.running.Wait()
}

func (b *baseline) hasSecrets() bool { return len(b.config.Settings.SecretEnv) > 0 }

// target installs the baseline's dependencies. It returns false if set-up fails, which the change may be there to mend.
func (b *baseline) target(ctx context.Context) (_ target, canRun bool, _ error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.dependencies.ID == "" && !b.cannotRun {
		installed, err := b.installer.install(ctx, b.config.Baseline)
		b.cannotRun = errors.Is(err, executor.ErrSetup)
		if err != nil && !b.cannotRun {
			return target{}, false, err
		}
		b.dependencies = installed
	}
	t := target{tree: b.config.Baseline, dependencies: b.dependencies.ID, label: "baseline", silent: true}
	return t, !b.cannotRun, nil
}

// start runs in the background those of some checks that may report tests, unless their outcomes are known.
// With warm, it also fills the build caches if they are stale.
func (b *baseline) start(ctx context.Context, checks []run.Check, warm bool) error {
	state := executor.CachesCurrent
	if warm && len(checks) > 0 {
		state = b.config.Runner.CacheState(checks)
	}
	fills := state == executor.CachesStale || state == executor.CachesBorrowing
	if !fills {
		checks = slices.DeleteFunc(slices.Clone(checks), b.reportsNothing)
	}
	if state == executor.CachesBorrowing {
		b.isBorrowing.Store(true)
	}
	return b.launch(ctx, checks, fills)
}

func (b *baseline) launch(ctx context.Context, checks []run.Check, fills bool) error {
	if len(checks) == 0 {
		return nil
	}
	t, canRun, err := b.target(ctx)
	if err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	fills = fills && b.warm == nil && canRun
	var wanted []run.Check
	var entries []*baselineCheck
	for _, check := range checks {
		if b.checks[check.Name] != nil {
			continue
		}
		entry := &baselineCheck{done: make(chan struct{}), confirmed: map[string]bool{}}
		b.checks[check.Name] = entry
		if !fills {
			entry.outcomes, entry.isFromMemory = b.recall(ctx, check)
		}
		if entry.isFromMemory || !canRun {
			close(entry.done)
		} else {
			wanted = append(wanted, check)
			entries = append(entries, entry)
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	var warm chan struct{}
	if fills {
		warm = make(chan struct{})
		b.warm = warm
	}
	b.running.Go(func() { b.runAll(t, wanted, entries, warm) })
	return nil
}

// runAll completes the entries of some checks. If warm is not nil, it closes that once they have filled the caches.
func (b *baseline) runAll(t target, checks []run.Check, entries []*baselineCheck, warm chan struct{}) {
	var unfilled atomic.Int32
	unfilled.Store(int32(len(checks)))
	markWarm := sync.OnceFunc(func() {
		if warm != nil {
			close(warm)
		}
	})
	defer markWarm()
	t.fillsCaches = warm != nil
	if t.fillsCaches && b.hasSecrets() { // one could end up in a cache; but without them, the checks may end otherwise
		b.fillWithoutSecrets(t, checks)
		markWarm()
		t.fillsCaches = false
	}
	isDone := make([]bool, len(checks))
	err := b.checker.each(b.life, t, checks, func(ctx context.Context, i int, p *placedCheck) error {
		first, err := p.runFirst(ctx)
		if unfilled.Add(-1) == 0 {
			markWarm()
		}
		if err == nil {
			entries[i].outcomes, err = completeOutcomes(ctx, p, first)
		}
		if err != nil {
			return err
		}
		// Tests that did not load are not known. If the cause is then mended outside the tree, they would count as new.
		if first.report == nil || !first.result.Fails() || first.failsByTests() {
			b.remember(ctx, p.check, entries[i].outcomes)
		}
		isDone[i] = true
		close(entries[i].done)
		return nil
	})
	for i, entry := range entries {
		if !isDone[i] {
			entry.err = err
			close(entry.done)
		}
	}
}

func (b *baseline) fillWithoutSecrets(t target, checks []run.Check) {
	t.noSecrets = true
	// An error that matters will come again in the real run.
	_ = b.checker.each(b.life, t, checks, func(ctx context.Context, _ int, p *placedCheck) error {
		_, err := p.runFirst(ctx)
		return err
	})
}

// awaitWarmUp waits a while for the build caches to be filled, if the checks would else build all again.
func (b *baseline) awaitWarmUp(ctx context.Context, progress run.Progress) {
	b.mutex.Lock()
	warm := b.warm
	b.mutex.Unlock()
	if warm == nil || b.isBorrowing.Load() {
		return
	}
	select {
	case <-warm: // nothing waits, so there is no step to show
		return
	default:
	}
	end := progress.Step("warm the build cache")
	select {
	case <-warm:
	case <-time.After(warmUpGrace):
	case <-ctx.Done():
	}
	end(ctx.Err() == nil, "")
}

// isStarted reports whether a check has been started on the baseline, or its outcomes are known.
func (b *baseline) isStarted(check run.Check) bool { return b.entry(check) != nil }

func (b *baseline) entry(check run.Check) *baselineCheck {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.checks[check.Name]
}

// outcomesOf waits for a check to end on the baseline. The caller must not change the result.
func (b *baseline) outcomesOf(ctx context.Context, check run.Check, progress run.Progress) (outcomes, error) {
	if err := b.launch(ctx, []run.Check{check}, false); err != nil {
		return outcomes{}, err
	}
	entry := b.entry(check)
	if entry.isAwaited.Swap(true) {
		progress = func(run.Event) {}
	}
	if err := await(ctx, entry.done, progress, "wait for the baseline's "+check.Name); err != nil {
		return outcomes{}, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return entry.outcomes, entry.err
}

// await waits for done, and announces that as a step unless it is over at once.
func await(ctx context.Context, done <-chan struct{}, progress run.Progress, title string) error {
	select {
	case <-done:
		return nil
	default:
	}
	end := progress.Step(title)
	select {
	case <-done:
	case <-ctx.Done():
	}
	end(ctx.Err() == nil, "")
	return context.Cause(ctx)
}

// with gives do a check on the baseline, to run as it likes.
func (b *baseline) with(ctx context.Context, check run.Check, do func(context.Context, *placedCheck) error) error {
	t, canRun, err := b.target(ctx)
	if err != nil || !canRun {
		return err
	}
	return b.checker.each(ctx, t, []run.Check{check}, func(ctx context.Context, _ int, p *placedCheck) error { return do(ctx, p) })
}
