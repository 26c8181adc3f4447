package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/repo/pack"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
)

var errChanged = errors.New("it changed while it was being read")

// Open opens the file or symlink at path. The entry that it returns lacks only the ID.
func Open(root *files.Folder, path string, mode tree.Mode) (io.ReadCloser, Entry, error) {
	entry := Entry{File: tree.File{Path: path, Mode: mode}}
	if mode == tree.Symlink {
		target, err := root.Readlink(path)
		entry.Size = int64(len(target))
		return io.NopCloser(strings.NewReader(target)), entry, err
	}
	file, err := root.Read(path)
	if err != nil {
		return nil, entry, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(int(file.Fd()), &stat)
	mode, isFile := ModeOf(&stat)
	if err != nil || !isFile {
		return nil, entry, errors.Join(root.Wrap("read", path, errChanged), err, file.Close())
	}
	entry.Mode = mode
	entry.Size = stat.Size
	entry.Stamp = StampOf(&stat)
	return file, entry, nil
}

// Holds reports whether root has exactly this file: its bytes, its kind and its executable bit.
func Holds(root *files.Folder, want tree.File) (bool, error) {
	stat, err := root.Lstat(want.Path)
	if files.Absent(err) {
		return false, nil
	}
	if mode, _ := ModeOf(&stat); err != nil || mode != want.Mode || stat.Size != want.Size {
		return false, err
	}
	content, _, err := Open(root, want.Path, want.Mode)
	if err != nil {
		return false, err
	}
	defer content.Close()
	id, err := tree.HashBlob(content, want.Size)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return id == want.ID, err
}

// sniffer looks at the start of a file before any of it is stored.
type sniffer struct {
	buffer *bufio.Reader
	keys   keyGuard
}

// sniff returns content again, and whether it is a credential file's.
func (s *sniffer) sniff(file tree.File, content io.Reader) (io.Reader, bool) {
	if s.buffer == nil {
		s.buffer = bufio.NewReaderSize(nil, secrets.HeadSize)
	}
	s.buffer.Reset(content)
	head, _ := s.buffer.Peek(int(min(file.Size, secrets.HeadSize))) // an error comes again when the content is read
	return s.buffer, file.Mode != tree.Symlink && secrets.HoldsCredential(file.Path, head)
}

// fillFromManifest fills in the entries that an earlier manifest knows, and returns the others, which must be stored.
// It reads only files whose stamp has changed and whose size has not.
func fillFromManifest(root *files.Folder, entries []Entry, earlier *Manifest) ([]*Entry, error) {
	var unknown []*Entry
	for i := range entries {
		entry := &entries[i]
		known := earlier.Entry(entry.Path)
		same := known != nil && known.Size == entry.Size &&
			(known.Mode == tree.Symlink) == (entry.Mode == tree.Symlink)
		if same && (known.Stamp != entry.Stamp || earlier.MayMissWrites) {
			var err error
			want := tree.File{Path: entry.Path, Mode: entry.Mode, ID: known.ID, Size: known.Size}
			if same, err = Holds(root, want); err != nil {
				return nil, err
			}
		}
		if same {
			entry.Path = known.Path // one string compares with itself at once
			entry.ID = known.ID
			entry.Credential = known.Credential
		} else {
			unknown = append(unknown, entry)
		}
	}
	return unknown, nil
}

// add reads entry's file into a pack and sets its ID, unless it is a credential that withhold wants kept out.
func (s *sniffer) add(writer *pack.Writer, root *files.Folder, entry *Entry, withhold func(*Entry) bool) error {
	const tries = 3 // an editor or a build may be writing it
	for try := 1; ; try++ {
		err := s.addOnce(writer, root, entry, withhold)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if try == tries {
			return fmt.Errorf("read %s: %w", entry.Path, errChanged)
		}
	}
}

func (s *sniffer) addOnce(writer *pack.Writer, root *files.Folder, entry *Entry, withhold func(*Entry) bool) error {
	file, opened, err := Open(root, entry.Path, entry.Mode)
	if err != nil {
		return err
	}
	defer file.Close()
	entry.File = opened.File
	if entry.Mode != tree.Symlink {
		entry.Stamp = opened.Stamp
	}
	content, credential := s.sniff(entry.File, file)
	entry.Credential = credential
	if withhold(entry) {
		return nil
	}
	entry.ID, err = writer.Add(tree.KindBlob, s.keys.reader(entry.Path, content), entry.Size)
	return explainKey(entry.Path, err)
}

// ReadFile returns the content of a small file of any stored tree.
// The working tree mostly has it, which saves starting git.
func (w *Workspace) ReadFile(ctx context.Context, file tree.File) ([]byte, error) {
	if content, ok := w.readFromWorkingTree(file); ok {
		return content, nil
	}
	contents, err := w.Store.ReadAll(ctx, []tree.File{file})
	return contents[0], err
}

// readFromWorkingTree returns a file's content, if the working tree has that very content at its path.
func (w *Workspace) readFromWorkingTree(file tree.File) ([]byte, bool) {
	root, err := files.OpenFolder(w.Root)
	if err != nil {
		return nil, false
	}
	defer root.Close()
	opened, _, err := Open(root, file.Path, file.Mode)
	if err != nil {
		return nil, false
	}
	defer opened.Close()
	var content bytes.Buffer
	id, err := tree.HashBlob(io.TeeReader(opened, &content), file.Size)
	return content.Bytes(), err == nil && id == file.ID
}
