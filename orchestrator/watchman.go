package orchestrator

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

// watchman stops an agent that has fallen silent, or that the broker has given up on.
type watchman struct {
	log     io.Writer
	started chan struct{}
	halt    func(reason string)
	active  atomic.Bool
}

func (w *watchman) start(halt func(string), ended <-chan struct{}, silence time.Duration) {
	const ticks = 20
	w.halt = halt
	close(w.started)
	if silence == 0 {
		return
	}
	go func() {
		ticker := time.NewTicker(max(silence/ticks, time.Millisecond))
		defer ticker.Stop()
		// Counting ticks, unlike reading the clock, leaves out the time for which aether was suspended.
		for quiet := 0; quiet < ticks; quiet++ {
			select {
			case <-ended:
				return
			case <-ticker.C:
			}
			if w.active.Swap(false) {
				quiet = -1
			}
		}
		halt(fmt.Sprintf("was silent for %s", silence))
	}()
}

func (w *watchman) Write(output []byte) (int, error) {
	w.Active()
	return len(output), nil
}

func (w *watchman) Active() { w.active.Store(true) }

func (w *watchman) Refused(reason string) {
	fmt.Fprintf(w.log, "[aether refused a request: %s]\n", reason)
}

func (w *watchman) Stop(reason string) {
	<-w.started
	w.halt(reason)
}
