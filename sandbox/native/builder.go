package native

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"

	"aether/internal/cgroup"
	"aether/internal/wire"
	"aether/sandbox"
)

// builder is the aether-init that builds a sandbox and then becomes its PID 1.
type builder struct {
	cmd    *exec.Cmd
	conn   *wire.Conn
	group  *cgroup.Group
	lost   chan error // gets how it ended
	reaped chan struct{}
	// mounts is its mount namespace, or nil. Whoever lets go of that last has to wait for the kernel to take it
	// apart, which is a tenth of a sandbox's time. While this is open, PID 1 can end without that wait.
	mounts *os.File
}

func startBuilder(cmd *exec.Cmd, group *cgroup.Group) (*builder, error) {
	if group.Unified {
		folder, err := os.Open(group.Folders[0])
		if err != nil {
			return nil, err
		}
		defer folder.Close()
		cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(folder.Fd())
	}
	conn, peer, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer peer.Close()
	var output bytes.Buffer
	// The builder opens many files. Growing its table of them would wait 10 ms for each doubling once it has
	// threads, so a high descriptor has the kernel make it large beforehand.
	const roomForFiles = 500
	cmd.ExtraFiles, cmd.Stderr = make([]*os.File, roomForFiles), &output
	cmd.ExtraFiles[0], cmd.ExtraFiles[roomForFiles-1] = peer, peer
	if err := startMapped(cmd); err != nil {
		_ = conn.Close()
		if output.Len() > 0 { // it ended before its ids could be mapped
			err = failure(err, output.Bytes())
		}
		return nil, err
	}
	b := &builder{cmd: cmd, conn: conn, group: group, lost: make(chan error, 1), reaped: make(chan struct{})}
	b.mounts, _ = os.Open(fmt.Sprintf("/proc/%d/ns/mnt", cmd.Process.Pid)) // it only saves time
	go func() {
		defer close(b.reaped)
		err := cmd.Wait()
		b.lost <- failure(err, output.Bytes())
	}()
	return b, nil
}

// build sends the container config and, for version 1 cgroups, the files through which to join them.
func (b *builder) build(spec *specs.Spec, image sandbox.Image, filter []bpf.RawInstruction) error {
	var tasks []*os.File
	defer func() { wire.CloseAll(tasks) }()
	for i := 0; i < len(b.group.Folders) && !b.group.Unified; i++ {
		file, err := os.OpenFile(filepath.Join(b.group.Folders[i], "tasks"), os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		tasks = append(tasks, file)
	}
	var files []wire.File
	var contents []string
	for _, file := range image.Files {
		files = append(files, wire.File{Path: file.Path, Mode: file.Mode, Size: len(file.Content)})
		contents = append(contents, file.Content)
	}
	err := b.conn.Send(wire.ContainerConfig{
		Root: *spec.Root, Files: files, Mounts: spec.Mounts, Hostname: spec.Hostname, Process: *spec.Process,
		MaskedPaths: spec.Linux.MaskedPaths, ReadonlyPaths: spec.Linux.ReadonlyPaths, Filter: filter,
	}, tasks...)
	if err != nil {
		return err
	}
	return b.conn.SendContents(contents)
}

// end returns once the sandbox has no process. The kernel ends a pid namespace with its PID 1.
func (b *builder) end() {
	_ = b.conn.Close()
	_ = b.cmd.Process.Kill()
	<-b.reaped
}

// unmount returns once an ended sandbox's mounts are gone.
func (b *builder) unmount() { _ = b.mounts.Close() }

// discard ends a builder that has been given nothing to build.
func (b *builder) discard() {
	b.end()
	b.unmount()
	removeGroup(b.group)
}

func (b *builder) hasEnded() bool {
	select {
	case <-b.reaped:
		return true
	default:
		return false
	}
}
