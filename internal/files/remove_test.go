package files

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRemoveAllNeedsFewDescriptorsAtAnyDepth(t *testing.T) {
	top := t.TempDir()
	folder, err := OpenFolder(top)
	for i := 0; i < 3000 && err == nil; i++ {
		outer := folder
		if err = unix.Mkdirat(outer.Fd(), "d", 0o700); err == nil {
			folder, err = outer.Sub("d")
		}
		if i > 0 {
			_ = unix.Fchmod(outer.Fd(), 0)
		}
		_ = outer.Close()
	}
	var limit unix.Rlimit
	if err != nil || unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max}) != nil {
		t.Fatalf("set-up: %v", err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &limit) }()
	err = RemoveAll(top + "/d")
	if left, _ := os.ReadDir(top); err != nil || len(left) > 0 {
		t.Errorf("%v is left: %.200v", left, err)
	}
}
