package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
)

// Ignorer says which paths git would ignore, if they were not tracked. It starts git on first use,
// and is safe for concurrent use.
type Ignorer struct {
	runner  runner
	mutex   sync.Mutex
	cmd     *exec.Cmd
	queries io.WriteCloser
	answers *bufio.Reader
	ended   error // why git has stopped answering, once it has
}

// Ignorer applies the .gitignore files under worktree, with this repository's and the user's excludes.
// Nothing of worktree/.git is read.
func (r runner) Ignorer(worktree string) *Ignorer {
	r.dir = worktree
	return &Ignorer{runner: r.with(append(userSettings(), "GIT_WORK_TREE="+worktree, "GIT_FLUSH=1")...)}
}

func (i *Ignorer) start(ctx context.Context) (err error) {
	cmd := i.runner.command(ctx, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	if i.queries, err = cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	i.cmd = cmd
	i.answers = bufio.NewReader(stdout)
	return nil
}

// Ignored answers for each of paths. None may lead through a symlink.
func (i *Ignorer) Ignored(ctx context.Context, paths []string) ([]bool, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.ended != nil {
		return nil, i.ended
	}
	if i.cmd == nil {
		if err := i.start(ctx); err != nil {
			return nil, err
		}
	}
	go func() {
		// "./" keeps a leading colon from being read as pathspec magic. If git is gone, reading fails too.
		_, _ = io.WriteString(i.queries, "./"+strings.Join(paths, "\x00./")+"\x00")
	}()
	ignored := make([]bool, len(paths))
	for n := range paths {
		var answer [4]string // source, line, pattern, path
		for field := range answer {
			var err error
			if answer[field], err = i.answers.ReadString(0); err != nil {
				i.ended = cmp.Or(commandError(ctx, i.cmd, i.cmd.Wait()), context.Cause(ctx), err)
				return nil, i.ended
			}
		}
		ignored[n] = answer[2] != "\x00" && answer[2][0] != '!'
	}
	return ignored, nil
}

// Close ends git. It fails if git could not read a file of patterns, since it then ignored too little.
func (i *Ignorer) Close() error {
	if i.cmd == nil || i.cmd.ProcessState != nil {
		return nil
	}
	_ = i.queries.Close()
	_ = i.cmd.Wait() // its exit code only says whether anything was ignored
	for line := range strings.Lines(fmt.Sprint(i.cmd.Stderr)) {
		if strings.Contains(line, "gitignore': Permission denied") ||
			strings.Contains(line, "exclude': Permission denied") {
			return &Error{Command: "check-ignore", Message: strings.TrimSpace(strings.TrimPrefix(line, "warning: "))}
		}
	}
	return nil
}
