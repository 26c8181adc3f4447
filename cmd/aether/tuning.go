package main

import (
	"runtime"
	"runtime/debug"
)

// tuneForShortCommand sets the Go runtime up for a command that mostly waits, as most do.
// The first garbage collection shows that this one has more to do, and brings back the usual settings.
func tuneForShortCommand() {
	usualPercent := debug.SetGCPercent(800)
	// A goroutine keeps its processor while it starts a process, and for a while in any call that blocks.
	// With only two, a run waits for one for a tenth of its time.
	usualProcessors := runtime.GOMAXPROCS(0)
	const fewestProcessors = 4
	if usualProcessors < fewestProcessors {
		runtime.GOMAXPROCS(fewestProcessors)
	}
	runtime.AddCleanup(new([64]byte), func(struct{}) {
		debug.SetGCPercent(usualPercent)
		if usualProcessors < fewestProcessors {
			runtime.GOMAXPROCS(usualProcessors)
		}
	}, struct{}{})
}
