package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"aether/internal/wire"
	"aether/sandbox"
)

// streams copies between the caller and pipes, or a terminal, that PID 1 made.
// So the sandbox never holds a descriptor of the caller's, and no engine sees its output.
type streams struct {
	ends    []*os.File
	outputs errgroup.Group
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
		s.outputs.Go(func() error {
			defer outputs[i].Close()
			_, err := io.Copy(to, untilError{outputs[i]})
			if err == nil || errors.Is(err, unix.EPIPE) || errors.Is(err, io.ErrClosedPipe) {
				return nil
			}
			return fmt.Errorf("pass on the command's output: %w", err)
		})
	}
	return s
}

// untilError takes any error for the end: that is how a terminal's master says that its other side has closed.
type untilError struct{ from io.Reader }

func (r untilError) Read(data []byte) (int, error) {
	n, err := r.from.Read(data)
	if err != nil {
		err = io.EOF
	}
	return n, err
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
func (s *streams) drain(ctx context.Context) error {
	drained := make(chan error, 1)
	go func() { drained <- s.outputs.Wait() }()
	select {
	case err := <-drained:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-drained:
		return err
	case <-time.After(termGrace):
		return nil
	}
}

func (s *streams) close() {
	close(s.closed)
	wire.CloseAll(s.ends)
}

// serve answers a sandbox's port until stop is called.
func serve(port *sandbox.Port, socket *os.File) (stop func(), err error) {
	defer socket.Close()
	listener, err := net.FileListener(socket)
	if err != nil {
		return nil, err
	}
	var serving sync.WaitGroup
	serving.Go(func() { port.Serve(listener) })
	return func() {
		_ = listener.Close()
		serving.Wait()
	}, nil
}
