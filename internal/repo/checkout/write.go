package checkout

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"aether/internal/files"
	"aether/internal/repo/tree"
	"aether/sandbox"
)

// folderCursor keeps one folder open, since sorted files come a folder at a time.
type folderCursor struct {
	root, current *files.Folder
	path          string
}

// enter opens the folder at path, which is empty or ends in a slash, making it if need be.
func (c *folderCursor) enter(path string) (*files.Folder, error) {
	switch path {
	case "":
		return c.root, nil
	case c.path:
		return c.current, nil
	}
	c.close()
	folder, err := openOrMake(c.root, path)
	if err == nil {
		c.current = folder
		c.path = path
	}
	return folder, err
}

// openOrMake opens the folder at a path that ends in a slash. Another goroutine may be making it too.
func openOrMake(root *files.Folder, folderPath string) (*files.Folder, error) {
	folder, err := root.Sub(folderPath)
	if !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	above, name := path.Split(strings.TrimSuffix(folderPath, "/"))
	parent := root
	if above != "" {
		if parent, err = openOrMake(root, above); err != nil {
			return nil, err
		}
		defer parent.Close()
	}
	if err := makeFolder(parent, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return parent.Sub(name)
}

func (c *folderCursor) close() {
	if c.current != nil {
		_ = c.current.Close()
		c.current = nil
		c.path = ""
	}
}

func makeFolder(parent *files.Folder, name string) error {
	err := unix.Mkdirat(parent.Fd(), name, 0o755)
	if err == nil {
		err = unix.Fchmodat(parent.Fd(), name, 0o755, 0) // whatever the umask
	}
	if err == nil {
		err = sandbox.OwnAt(parent.Fd(), name)
	}
	return parent.Wrap("make", name, err)
}

// create writes a file or symlink that belongs to the sandbox's user.
func create(parent *files.Folder, name string, mode tree.Mode, content io.Reader) error {
	if mode != tree.Symlink {
		return createFile(parent, name, mode, func(to io.Writer) error {
			_, err := io.Copy(to, content)
			return err
		})
	}
	target, err := io.ReadAll(io.LimitReader(content, unix.PathMax))
	if err != nil {
		return err
	}
	if err := unix.Symlinkat(string(target), parent.Fd(), name); err != nil {
		return parent.Wrap("link", name, err)
	}
	return parent.Wrap("chown", name, sandbox.OwnAt(parent.Fd(), name))
}

func createFile(parent *files.Folder, name string, mode tree.Mode, write func(io.Writer) error) error {
	file, err := parent.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Chmod(fs.FileMode(mode).Perm()), file.Close()); err != nil {
		return err
	}
	return parent.Wrap("chown", name, sandbox.OwnAt(parent.Fd(), name))
}
