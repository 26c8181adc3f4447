package orchestrator

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"aether/images"
	"aether/internal/problem"
	"aether/internal/report"
	"aether/internal/wire"
	"aether/sandbox"
	"aether/seccomp"
)

// trial runs aether-init's exams in real sandboxes of one backend.
type trial struct {
	*connection
	work *workFolder
	spec sandbox.Spec
}

// tryBackend returns first whether a sandbox starts, and then whether each of its promises holds.
func (o *Orchestrator) tryBackend(ctx context.Context, name string) []report.Finding {
	if name == "native" {
		_ = os.Remove(o.home.probeNote())
	}
	connected, err := o.home.connect(ctx, name, sandbox.Limits{Processes: 1})
	if err != nil {
		finding := found(name, "sandbox", "", err, unusable(name))
		finding.Detail = strings.TrimPrefix(finding.Detail, "the "+name+" backend: ")
		return []report.Finding{finding}
	}
	defer connected.Close()
	t := &trial{connection: connected}
	var breaches wire.Breaches
	if t.work, err = newWorkFolder(o.home, o.home.state); err == nil {
		defer t.work.release(context.WithoutCancel(ctx), o.home) //nolint:errcheck // a later command tries again
		breaches, err = t.isolation(ctx, userHome(), o.home.state)
	}
	if err != nil {
		return []report.Finding{found(name, "sandbox", "", err, report.Broken)}
	}
	holds := func(promise, detail string, breaches []string) report.Finding {
		if breaches == nil {
			return found(name, promise, detail, nil, "")
		}
		return found(name, promise, "", problem.New(problem.Internal, "%s", strings.Join(breaches, "; ")).Hint("do not use this backend here; see SECURITY.md for how to report it"), report.Broken)
	}
	cpus := found(name, "CPU limit", "can be set", connected.Probe(ctx, sandbox.Limits{CPUs: 1}), report.Absent)
	return []report.Finding{
		found(name, "sandbox", strings.TrimSuffix("starts, at "+connected.engine.Address, ", at "), nil, ""),
		holds("network", "no route out, and the host's listeners are out of reach", breaches.Network),
		holds("privileges", "no capability, and no way to gain one", breaches.Privileges),
		holds("files", "neither your home nor aether's state; a read-only root", breaches.Files),
		holds("seccomp", "denies unshare, ptrace, keyctl and io_uring", breaches.Calls),
		holds("limits", "memory, processes, disk and time each stopped it", t.limits(ctx)), cpus,
	}
}

func (t *trial) run(ctx context.Context, exam wire.Exam, adjust func(*sandbox.Spec)) (exit sandbox.Exit, output []byte, err error) {
	b, err := t.work.newBox(t.engine)
	if err == nil {
		err = sandbox.MakeFolder(b.entry("scratch"))
	}
	input, _ := json.Marshal(exam) // it is only strings and numbers
	var said bytes.Buffer
	spec := t.spec
	spec.Dir, spec.Args, spec.Stdin, spec.Stdout, spec.WorkDir = b.sandboxDir(), []string{wire.InitPath, wire.ModeExamine}, bytes.NewReader(input), &said, "/scratch"
	spec.Mounts = []sandbox.Mount{{Kind: sandbox.Writable, Source: b.entry("scratch"), Target: spec.WorkDir}}
	if adjust(&spec); err == nil {
		exit, err = t.Run(ctx, spec)
	}
	return exit, said.Bytes(), err
}

func (t *trial) isolation(ctx context.Context, private ...string) (breaches wire.Breaches, err error) {
	if t.spec.Seccomp, err = seccomp.Default(); err != nil {
		return breaches, err
	} else if t.spec.Image, err = images.Host(images.Tools{Private: private}); err != nil {
		return breaches, err
	}
	exam := wire.Exam{AbstractSocket: "@aether-doctor-" + rand.Text(), Private: map[string][2]uint64{}}
	for _, path := range private {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil && path != "/" {
			exam.Private[path] = [2]uint64{stat.Dev, stat.Ino}
		}
	}
	for network, address := range map[string]string{"tcp": "127.0.0.1:0", "unix": exam.AbstractSocket} {
		listener, err := net.Listen(network, address)
		if err != nil {
			return breaches, err
		}
		defer listener.Close()
		if port, ok := listener.Addr().(*net.TCPAddr); ok {
			exam.Port = port.Port
		}
	}
	exit, output, err := t.run(ctx, exam, func(*sandbox.Spec) {})
	if err == nil && (exit.Code != 0 || json.Unmarshal(output, &breaches) != nil) {
		err = fmt.Errorf("its probe exited with code %d: %s", exit.Code, bytes.TrimSpace(output))
	}
	return breaches, err
}

// limits returns those that did not hold. Each strain is small enough to do no harm if so.
func (t *trial) limits(ctx context.Context) (breaches []string) {
	for _, strain := range []struct {
		kind   wire.Strain
		limits sandbox.Limits
		want   sandbox.Limit
	}{
		{wire.StrainMemory, sandbox.Limits{Memory: 48 << 20}, sandbox.MemoryLimit},
		{wire.StrainProcesses, sandbox.Limits{Processes: 16}, sandbox.ProcessLimit},
		{wire.StrainDisk, sandbox.Limits{Disk: 8 << 20}, sandbox.DiskLimit},
	} {
		exit, _, err := t.run(ctx, wire.Exam{Strain: strain.kind, Steps: 24}, func(spec *sandbox.Spec) { spec.Limits = strain.limits })
		if err != nil || exit.Exceeded != strain.want {
			breaches = append(breaches, errors.Join(fmt.Errorf("the limit on %s did not stop it", strain.want), err).Error())
		}
	}
	timed, stop := context.WithCancel(ctx)
	defer stop()
	exit, _, err := t.run(timed, wire.Exam{Strain: wire.StrainMemory}, func(spec *sandbox.Spec) { spec.OnStart = func() { time.AfterFunc(50*time.Millisecond, stop) } })
	if err != nil || !exit.Cancelled {
		breaches = append(breaches, errors.Join(errors.New("a deadline did not stop it"), err).Error())
	}
	return breaches
}
