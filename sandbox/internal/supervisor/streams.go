package supervisor

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"aether/internal/wire"
	"aether/sandbox"
)

// streams copies between the caller and pipes, or a terminal, that PID 1 made.
// So the sandbox never holds a descriptor of the caller's, and no engine sees its output.
type streams struct {
	ends    []*os.File
	outputs sync.WaitGroup
	closed  chan struct{}
}

func carry(spec sandbox.Spec, ends []*os.File) *streams {
	s := &streams{ends: ends, closed: make(chan struct{})}
	outputs := ends[1:]
	if spec.Terminal != nil {
		outputs = ends
		go s.resize(ends[0], spec.Terminal.Resized)
	}
	// A copy fails when either side leaves. Closing the pipe passes that on, as in a shell's pipeline.
	go func() {
		if spec.Stdin != nil {
			_, _ = io.Copy(struct{ io.Writer }{ends[0]}, spec.Stdin)
		}
		if spec.Terminal == nil {
			_ = ends[0].Close()
		}
	}()
	for i, to := range []io.Writer{spec.Stdout, spec.Stderr}[:len(outputs)] {
		if to == nil {
			to = io.Discard
		}
		s.outputs.Go(func() {
			_, _ = io.Copy(to, struct{ io.Reader }{outputs[i]})
			_ = outputs[i].Close()
		})
	}
	return s
}

func (s *streams) resize(master *os.File, sizes <-chan sandbox.Size) {
	raw, err := master.SyscallConn()
	for err == nil {
		select {
		case size := <-sizes:
			err = raw.Control(func(fd uintptr) {
				_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
			})
		case <-s.closed:
			return
		}
	}
}

// drain waits for the last output, but once ctx has ended not long for a reader that has stalled.
func (s *streams) drain(ctx context.Context) {
	drained := make(chan struct{})
	go func() {
		s.outputs.Wait()
		close(drained)
	}()
	select {
	case <-drained:
		return
	case <-ctx.Done():
	}
	select {
	case <-drained:
	case <-time.After(termGrace):
	}
}

func (s *streams) close() {
	close(s.closed)
	wire.CloseAll(s.ends)
}
