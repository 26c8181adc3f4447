package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"aether/internal/repo/tree"
)

// Entry is a file of a commit or tree. Its object's name is text, as a user's repository may use SHA-256.
type Entry struct {
	Path   string
	Mode   tree.Mode
	Object string
	Size   int64
}

// IsSubmodule reports whether Object is a commit of another repository.
func (e Entry) IsSubmodule() bool { return e.Mode == 0o160000 }

// UnknownSize is an entry's Size until FillSizes has asked for it. Git is slow to find a whole tree's.
const UnknownSize = -1

// ErrLongList says that a tree has too many files for ListShort.
var ErrLongList = errors.New("git ls-tree: the list is too long")

// List returns the files of a tree or commit, or only those at the given paths, without their sizes.
func (r runner) List(ctx context.Context, treeish string, paths ...string) ([]Entry, error) {
	args := append([]string{"ls-tree", "-r", "-z", "--full-tree", treeish, "--"}, paths...)
	output, err := r.output(ctx, nil, args...)
	if err != nil {
		return nil, err
	}
	return parseList(output, treeish)
}

// ListShort is List with the sizes, for up to about two thousand files. It soon gives up on more, with ErrLongList.
func (r runner) ListShort(ctx context.Context, treeish string) ([]Entry, error) {
	var output shortText
	err := r.stream(ctx, nil, &output, "ls-tree", "-r", "-l", "-z", "--full-tree", treeish)
	if output.overflowed {
		return nil, ErrLongList
	}
	if err != nil {
		return nil, err
	}
	return parseList(output.text.String(), treeish)
}

// shortText is a writer that fails once it is full, which ends the git that writes to it.
type shortText struct {
	text       strings.Builder
	overflowed bool
}

func (s *shortText) Write(data []byte) (int, error) {
	if s.text.Len()+len(data) > 200<<10 {
		s.overflowed = true
		return 0, ErrLongList
	}
	return s.text.Write(data)
}

// parseList reads what ls-tree prints: a mode, a kind, an object, with -l a size, and a path.
func parseList(output, treeish string) ([]Entry, error) {
	lines := records(output)
	entries := make([]Entry, len(lines))
	for i, line := range lines {
		head, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(head)
		if len(fields) < 3 {
			return nil, fmt.Errorf("git ls-tree printed %q", line)
		}
		mode, err := strconv.ParseUint(fields[0], 8, 32)
		entries[i] = Entry{Path: path, Mode: tree.Mode(mode), Object: fields[2], Size: UnknownSize}
		if err == nil && len(fields) > 3 && !entries[i].IsSubmodule() {
			entries[i].Size, err = strconv.ParseInt(fields[3], 10, 64)
		}
		if err != nil {
			return nil, lacksContent(path, treeish)
		}
	}
	return entries, nil
}

func lacksContent(path, source string) error {
	return fmt.Errorf("git does not have the content of %s in %s", path, source)
}

// FillSizes asks for those sizes of files that are unknown. Source names the commit or index, for a message.
func (r runner) FillSizes(ctx context.Context, entries []Entry, source string) error {
	var unknown []*Entry
	var objects []string
	for i, entry := range entries {
		if entry.Size == UnknownSize && !entry.IsSubmodule() {
			unknown = append(unknown, &entries[i])
			objects = append(objects, entry.Object)
		}
	}
	sizes, err := r.sizesOf(ctx, objects)
	for i, size := range sizes {
		if size < 0 {
			return lacksContent(unknown[i].Path, source)
		}
		unknown[i].Size = size
	}
	return err
}

// Read streams blobs to visit, in order. Visit need not read each to its end.
func (r runner) Read(ctx context.Context, objects []string, visit func(index int, content io.Reader) error) error {
	if len(objects) == 0 {
		return nil
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	cmd := r.command(running, "cat-file", "--batch", "--buffer")
	cmd.Stdin = asLines(objects)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stream := bufio.NewReaderSize(stdout, 64<<10)
	for i := 0; i < len(objects) && err == nil; i++ {
		err = readOne(stream, func(content io.Reader) error { return visit(i, content) })
	}
	if err != nil && !errors.Is(err, errTruncated) {
		stop()
		_ = cmd.Wait()
		return cmp.Or(context.Cause(ctx), err) // ending git cuts a file short
	}
	if waitErr := commandError(ctx, cmd, cmd.Wait()); waitErr != nil {
		return waitErr
	}
	return err
}

// ErrMissing says that a repository lacks an object.
var ErrMissing = errors.New("git cat-file: an object is missing")

var errTruncated = errors.New("git cat-file ended early")

func readOne(stream *bufio.Reader, visit func(io.Reader) error) error {
	header, err := stream.ReadString('\n')
	if err != nil {
		return errTruncated
	}
	if name, isMissing := strings.CutSuffix(header, " missing\n"); isMissing {
		return fmt.Errorf("%w: %s", ErrMissing, name)
	}
	_, digits, _ := strings.Cut(strings.TrimSpace(header), " blob ")
	size, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return fmt.Errorf("git cat-file: %s", strings.TrimSpace(header))
	}
	content := &io.LimitedReader{R: stream, N: size}
	if err := visit(content); err != nil {
		return err
	}
	if _, err := stream.Discard(int(content.N) + 1); err != nil {
		return errTruncated
	}
	return nil
}

// sizesOf returns the size of each object, or -1 for one that the repository lacks.
func (r runner) sizesOf(ctx context.Context, objects []string) ([]int64, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	output, err := r.output(ctx, asLines(objects), "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, len(objects))
	for i := range sizes {
		var line string
		line, output, _ = strings.Cut(output, "\n")
		if sizes[i], err = strconv.ParseInt(line, 10, 64); err != nil {
			sizes[i] = -1
		}
	}
	return sizes, nil
}
