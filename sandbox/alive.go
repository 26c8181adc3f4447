package sandbox

import (
	"context"
	"os"
	"path/filepath"

	"aether/internal/files"
)

// LockAlive is for backends. It returns a lock for the sandbox's PID 1 to hold,
// from before the command starts until every other process is gone.
func LockAlive(dir string) (*os.File, error) {
	if err := os.WriteFile(alivePath(dir), nil, 0o600); err != nil {
		return nil, err
	}
	return files.TryLock(alivePath(dir), files.Exclusive)
}

// AwaitEnd waits until no process is left in the sandbox whose Spec.Dir is dir. It needs no engine.
func AwaitEnd(ctx context.Context, dir string) error { return files.AwaitUnlock(ctx, alivePath(dir)) }

func alivePath(dir string) string { return filepath.Join(dir, "alive") }
