package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"aether/internal/config"
	"aether/internal/evidence/testreport/protocol"
	"aether/internal/files"
	"aether/internal/problem"
	"aether/internal/repo/checkout"
	"aether/internal/toolchain/buildcache"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
	"aether/sandbox"
)

// launch is a step, with what the executor itself adds to it.
type launch struct {
	step    executor.Step
	streams executor.IO
	check   run.Check // whose caches it gets; zero for any other step
	// request is set for a check, which gets the hooks for test runners.
	request *protocol.Request
	mounts  []sandbox.Mount
	ports   []sandbox.Port
	files   map[string]string // to show read-only, by their paths in the sandbox
	online  bool              // it is set-up, and has a line to the registries
	// inspect, if set, sees the layers after the sandbox has ended.
	inspect func(*mounts) error
}

var errTimeout = errors.New("timed out")

// launch runs one sandbox, with its services.
func (w *workspace) launch(ctx context.Context, l launch) (executor.Result, error) {
	connection, err := w.runner.executor.connection()
	if err != nil {
		return executor.Result{}, err
	}
	if l.step.Recording != nil && connection.Lacks(sandbox.LacksRecording) {
		return executor.Result{}, problem.New(problem.Usage, "this backend or runtime cannot record a seccomp profile").
			Hint("record it with --backend native, and without --runtime; the profile then works anywhere")
	}
	release, err := w.runner.executor.config.Slots.at(connection.Traits).acquire(ctx, l.step)
	if err != nil {
		return executor.Result{}, err
	}
	defer release()
	dir, abandon, err := w.owner.spare.Take(connection, w.owner.dir)
	if err != nil {
		return executor.Result{}, err
	}
	defer abandon()
	m := &mounts{workspace: w, dir: dir, caches: map[*buildcache.Generation]*sandbox.Layer{}}
	defer m.close()
	if err := m.build(l); err != nil {
		return executor.Result{}, err
	}
	m.discardUnread(l)
	if err := m.addFiles(l.files); err != nil {
		return executor.Result{}, err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	servers := newServices(ctx, w, l, stop)
	defer servers.close()
	spec, err := specOf(l, m, servers)
	if err != nil {
		return executor.Result{}, err
	}

	spec.Terminal = terminalOf(running, l.streams.Terminal)
	var started time.Time
	spec.OnStart = func() {
		if w.source.Access == executor.Writable && connection.Traits.CopiesMounts {
			noteCopy(dir)
		}
		if l.streams.OnStart != nil {
			l.streams.OnStart()
		}
		started = time.Now()
		if l.step.Timeout > 0 {
			deadline := time.AfterFunc(l.step.Timeout, func() { stop(errTimeout) })
			context.AfterFunc(running, func() { deadline.Stop() })
		}
	}
	spec.Ports = append(spec.Ports, servers.startImages(running)...)
	if w.source.Access == executor.Writable {
		go w.runner.executor.prepareSandbox(w.owner) // for its checks
	}
	exit := sandbox.Exit{Code: 128 + int(syscall.SIGKILL), Cancelled: true}
	if running.Err() == nil {
		exit, err = connection.Run(running, spec)
	}
	if err != nil { // its folder stays, for Release to clean up
		if w.kind == checkout.Writable {
			w.unended = append(w.unended, dir)
		}
		return executor.Result{}, errors.Join(causeOf(ctx), err)
	}
	w.runner.executor.noteMachine(w.source.Owner, l.step, exit)
	result := resultOf(exit, context.Cause(running), l.step, w.runner.env)
	if !started.IsZero() {
		result.Duration = time.Since(started)
	}
	servers.close() // only then is it known whether one has ended by itself
	cause := context.Cause(running)
	if failure, ok := errors.AsType[*serviceFailure](cause); ok {
		failure.explain(&result, !started.IsZero(), l.streams)
	}
	result.Unopened = inTree(w.runner.executor.root(), exit.Unopened)

	m.takeBack()
	if failure, ok := errors.AsType[*serviceError](cause); ok {
		err = failure.error
	} else {
		err = w.runner.executor.config.Image.Confirm(exit)
	}
	if err == nil && l.inspect != nil {
		err = l.inspect(m)
	}
	remove := func() { _ = files.RemoveAll(string(dir)) } // Release tries again, and reports
	if err == nil && result.Succeeded() {
		w.owner.removing.Go(remove)
	} else {
		remove() // it may have filled the disk, on which its outcome is about to be stored
	}
	return result, errors.Join(causeOf(ctx), err)
}

// causeOf returns why a step's context has ended, unless that was only to halt it.
func causeOf(ctx context.Context) error {
	if _, isHalt := errors.AsType[executor.Halt](context.Cause(ctx)); isHalt {
		return nil
	}
	return context.Cause(ctx)
}

// specOf describes the sandbox for a launch.
func specOf(l launch, m *mounts, servers *services) (spec sandbox.Spec, err error) {
	r := m.workspace.runner
	spec = sandbox.Spec{
		Dir:     m.dir.Sandbox(),
		Limits:  sandbox.Limits(r.env.Limits),
		Args:    l.step.Args,
		Before:  l.step.Before,
		WorkDir: filepath.Join(r.executor.root(), l.step.Dir),
		Watch:   inSandbox(r.executor.root(), l.step.Watch),
		Stdin:   l.streams.Stdin,
		Stdout:  l.streams.Stdout,
		Stderr:  l.streams.Stderr,
		Ports:   l.ports,
		OnMeter: l.streams.OnMeter,
	}
	if l.streams.OnDialer != nil {
		spec.OnDialer = func(dial sandbox.Dialer) { l.streams.OnDialer(dial) }
	}
	if spec.Seccomp, err = config.RulesOf(profileOf(l.step, r.env)); err != nil {
		return spec, err
	}
	if l.step.Recording != nil {
		spec.Unreported = Narrowed(spec.Seccomp, l.step.Recording.Known)
	}
	all := slices.Concat(m.list, l.mounts)
	if spec.Image, err = r.imageFor(all); err != nil {
		return spec, err
	}
	envIn := func(dir string, own []string) []string {
		ofPackages := m.workspace.dependencies.found.Env(filepath.Clean(dir), spec.Image.Path())
		env := slices.Concat(m.env, ofPackages, r.env.Env, servers.env(), own)
		if l.step.NoSecrets {
			return env
		}
		return append(env, r.env.SecretEnv...)
	}
	spec.Env = envIn(l.step.Dir, l.step.Env)
	spec.Daemons = servers.daemons(envIn)
	if l.request != nil {
		spec.Env = append(spec.Env, quietGitEnv(spec, r.executor.config.Image)...)
		spec.Env = append(spec.Env, r.hooks.env(slices.Concat(spec.Image.Env, spec.Env), *l.request)...)
	}
	if m.workspace.source.Access == executor.Writable {
		if err := r.executor.noteMountPoints(m.dir, all); err != nil {
			return spec, err
		}
	}
	var tidy func()
	spec.Mounts, tidy, err = sandbox.Nest(all)
	m.undo = append(m.undo, tidy)
	return spec, err
}

func profileOf(step executor.Step, env executor.Environment) run.Profile {
	return *cmp.Or(step.Seccomp, &env.Seccomp)
}

// terminalOf passes a terminal's sizes on until ctx ends. It accepts nil.
func terminalOf(ctx context.Context, terminal *executor.Terminal) *sandbox.Terminal {
	if terminal == nil {
		return nil
	}
	resized := make(chan sandbox.Size)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case size := <-terminal.Resized:
				select {
				case <-ctx.Done():
				case resized <- sandbox.Size(size):
				}
			}
		}
	}()
	return &sandbox.Terminal{Size: sandbox.Size(terminal.Size), Resized: resized}
}
