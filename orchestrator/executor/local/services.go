package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"aether/internal/service"
	"aether/internal/shell"
	"aether/orchestrator/executor"
	"aether/orchestrator/run"
	"aether/sandbox"
)

// services are the servers of one step. One with a command is a daemon in the step's sandbox.
// One with an image has a sandbox of its own, to which aether relays a port of the step's.
type services struct {
	workspace *workspace
	wanted    []run.Service
	// fail ends the step, with a *serviceFailure or with an error of aether's own.
	fail context.CancelCauseFunc

	// life is that of the images' sandboxes and of the relays. It outlasts the step's own end, which takes a moment.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// newServices returns those that a launch gets. Set-up needs none, and nor does an agent that only reads.
// The caller must close them.
func newServices(ctx context.Context, w *workspace, l launch, fail context.CancelCauseFunc) *services {
	s := &services{workspace: w, fail: fail}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
	if !l.online && w.source.Access != executor.ReadOnly {
		s.wanted = w.runner.env.Services
	}
	return s
}

// close returns when no image's sandbox is left. It may be called again.
func (s *services) close() {
	s.end()
	s.running.Wait()
}

// env returns the variables that the services give a step.
func (s *services) env() (env []string) {
	for _, wanted := range s.wanted {
		env = append(env, wanted.Env...)
	}
	return env
}

// daemons returns the services that have a command. EnvIn gives the environment of a program in some folder.
func (s *services) daemons(envIn func(dir string, own []string) []string) (daemons []sandbox.Daemon) {
	for _, wanted := range s.wanted {
		if wanted.Image != "" {
			continue
		}
		output := &service.Tail{}
		daemons = append(daemons, sandbox.Daemon{
			Args:    wanted.Run,
			Env:     envIn(".", wanted.Env),
			WorkDir: s.workspace.runner.executor.root(),
			Output:  output,
			Ready: func(ctx context.Context, dial sandbox.Dialer) {
				signs := service.Signs{IsPostgres: service.NamesPostgres(wanted.Run...)}
				s.await(ctx, wanted, service.Address{Dial: dial, Port: wanted.Port}, signs, output)
			},
			OnExit: func(code int) {
				s.fail(&serviceFailure{service: wanted, ended: &executor.Result{ExitCode: code}, output: output})
			},
		})
	}
	return daemons
}

var errNoAnswer = errors.New("the service did not answer")

// await waits until a service is ready or ctx ends. It fails the step if that takes too long.
func (s *services) await(
	ctx context.Context, wanted run.Service, address service.Address, signs service.Signs, output *service.Tail,
) {
	ctx, cancel := context.WithTimeoutCause(ctx, wanted.Deadline(), errNoAnswer)
	defer cancel()
	if errors.Is(address.Await(ctx, signs), errNoAnswer) {
		s.fail(&serviceFailure{service: wanted, output: output})
	}
}

// serviceFailure is the cause with which a service ends its step.
type serviceFailure struct {
	service run.Service
	ended   *executor.Result // nil if it never answered
	output  *service.Tail
}

// serviceFailedCode is the exit code of such a step. As with Docker, it is not the command's own.
const serviceFailedCode = 125

func (f *serviceFailure) Error() string { return "the service " + f.service.Name + " " + f.what() }

func (f *serviceFailure) what() string {
	if f.ended == nil {
		return fmt.Sprintf("did not answer on port %d within %s", f.service.OwnPort(), f.service.Deadline())
	}
	return cmp.Or(f.ended.Stopped, fmt.Sprintf("exited with code %d", f.ended.ExitCode))
}

// explain puts the failure into a step's result, and the service's last words into the step's output.
func (f *serviceFailure) explain(result *executor.Result, hasStarted bool, streams executor.IO) {
	result.ExitCode = serviceFailedCode
	result.Stopped = "could not start, as " + f.Error()
	if hasStarted {
		result.Stopped = "lost the service " + f.service.Name + ", which " + f.what()
	}
	if f.ended != nil && f.ended.Denial != nil {
		result.Denial = f.ended.Denial
	}
	said := f.output.Lines()
	lines := []string{"aether: " + f.Error() + ", and printed nothing"}
	if len(said) > 0 {
		lines[0] = "aether: " + f.Error() + "; the end of its output:"
	}
	for _, line := range said {
		lines = append(lines, "  "+f.service.Name+" | "+line)
	}
	if hint := f.hint(strings.Join(said, "\n")); hint != "" {
		lines = append(lines, "hint: "+hint)
	}
	to, newline := cmp.Or(streams.Stderr, streams.Stdout, io.Discard), "\n"
	if streams.Terminal != nil {
		newline = "\r\n"
	}
	_, _ = io.WriteString(to, strings.Join(lines, newline)+newline) // the result says it too
}

// hint says what to change, where there is a sign of that.
func (f *serviceFailure) hint(output string) string {
	table, isImage := "[services."+f.service.Name+"]", f.service.Image != ""
	switch {
	case isImage && strings.Contains(strings.ToLower(output), "read-only file system"):
		return `to let it write a folder, add volumes = ["/THE/FOLDER"] under ` + table
	case f.ended == nil && isImage:
		return "under " + table + `, name the port that it listens on as image_port, or give it longer: timeout = "5m"`
	case f.ended == nil:
		return "under " + table + `, name the port that it listens on as port, or give it longer: timeout = "5m"`
	case f.ended.Denial != nil:
		return f.ended.Denial.String()
	case f.ended.Succeeded():
		return "a service must stay in the foreground for as long as the step runs"
	case f.ended.ExitCode == shell.NotFoundCode && !isImage:
		return "for a program on your PATH, add --tool NAME; or give " + table + " an image in place of run"
	}
	return ""
}
