package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"aether/internal/files"
)

// Layer is a writable view of a folder that leaves the folder as it is:
// an overlay or, on a filesystem that cannot hold one, a copy.
type Layer struct {
	base, upper, work string
	isCopy            bool
}

// NewLayer makes a layer over base. It keeps its files in dir, which it creates and the caller removes.
func NewLayer(base, dir string) (*Layer, error) {
	if err := MakeFolder(dir); err != nil {
		return nil, err
	}
	layer := &Layer{base: base, upper: filepath.Join(dir, "upper"), work: filepath.Join(dir, "work"), isCopy: !HoldsOverlays(dir)}
	if layer.isCopy {
		return layer, Clone(base, layer.upper, CopyFile, nil)
	}
	return layer, errors.Join(MakeFolder(layer.upper), MakeFolder(layer.work))
}

// NewEmptyLayer is NewLayer for a base with nothing in it, which needs no overlay.
func NewEmptyLayer(dir string) (*Layer, error) {
	layer := &Layer{base: filepath.Join(dir, "base"), upper: filepath.Join(dir, "upper"), isCopy: true}
	return layer, errors.Join(MakeFolder(dir), MakeFolder(layer.base), MakeFolder(layer.upper))
}

// HoldsOverlays reports whether an overlay's upper folder can be on dir's filesystem.
func HoldsOverlays(dir string) bool {
	return files.IsOrdinaryFilesystem(dir) &&
		unix.Setxattr(dir, "user.aether", []byte("y"), 0) == nil // tmpfs gained user attributes in Linux 6.6
}

// At returns the mount that shows the layer at target.
func (l *Layer) At(target string) Mount {
	if l.isCopy {
		return Mount{Kind: Writable, Source: l.upper, Target: target}
	}
	return Mount{Kind: Overlay, Source: l.base, Target: target, Upper: l.upper, Work: l.work}
}

// Upper returns the folder that holds the files which the sandbox wrote.
func (l *Layer) Upper() string { return l.upper }

// Remove takes a path of the base out of the layer. No symlink may lie on the way to it.
func (l *Layer) Remove(path string) error {
	place, err := l.clear(path)
	if err != nil || l.isCopy {
		return err
	}
	return os.NewSyscallError("make a whiteout", unix.Mknod(place, unix.S_IFCHR, 0))
}

// Link puts a symlink at path, in place of whatever the base has there.
func (l *Layer) Link(path, target string) error {
	place, err := l.clear(path)
	if err != nil {
		return err
	}
	return errors.Join(os.Symlink(target, place), Own(place))
}

// Write puts a file at path, in place of whatever the base has there.
func (l *Layer) Write(path, content string) error {
	place, err := l.clear(path)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(place, []byte(content), 0o600), Own(place))
}

func (l *Layer) clear(path string) (place string, err error) {
	if _, err := MakeFolders(l.upper, filepath.Dir(path)); err != nil {
		return "", err
	}
	place = filepath.Join(l.upper, path)
	return place, files.RemoveAll(place)
}

// IsUntouched reports whether the sandbox has left nothing in the layer.
func (l *Layer) IsUntouched() bool {
	entries, err := os.ReadDir(l.upper)
	return err == nil && len(entries) == 0
}

// Touched lists the files and symlinks of the base that the sandbox may have changed. Each is now
// either in Upper, perhaps with the same content, or gone. Call it after the sandbox has ended.
func (l *Layer) Touched() ([]string, error) {
	var touched []string
	var visit func(folder string, replaced bool) error
	visit = func(folder string, replaced bool) error {
		upper := filepath.Join(l.upper, folder)
		if info, err := os.Lstat(upper); err == nil && info.IsDir() {
			if err := os.Chmod(upper, 0o755); err != nil {
				return err
			}
			replaced = replaced || IsOpaque(upper)
		} else {
			replaced = true
		}
		listed := upper
		if replaced {
			listed = filepath.Join(l.base, folder)
		}
		entries, err := os.ReadDir(listed)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(folder, entry.Name())
			switch old, err := os.Lstat(filepath.Join(l.base, path)); {
			case errors.Is(err, fs.ErrNotExist):
			case err != nil:
				return err
			case !old.IsDir():
				touched = append(touched, path)
			default:
				if err := visit(path, replaced); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := visit(".", l.isCopy)
	return touched, err
}

const opaqueAttribute = "user.overlay.opaque"

// MakeOpaque makes an open folder in an overlay's upper hide all that lies under it.
func MakeOpaque(folder *files.Folder) error {
	return folder.Wrap("mark", ".", unix.Fsetxattr(folder.Fd(), opaqueAttribute, []byte("y"), 0))
}

// IsOpaque reports whether a folder in an overlay's upper hides all that lay under it.
func IsOpaque(folder string) bool {
	value := make([]byte, 1)
	n, err := unix.Lgetxattr(folder, opaqueAttribute, value)
	return err == nil && n == 1 && value[0] == 'y'
}

// Flatten makes a new folder, beside the base, that holds what the sandbox saw when it ended.
// Its files are hard links into the base and the layer, so neither may be written again.
func (l *Layer) Flatten(to string) error {
	touched, err := l.Touched()
	if err != nil {
		return err
	}
	stale := map[string]bool{}
	for _, path := range touched {
		stale[path] = true
	}
	// The upper folder goes first and so wins. The base cannot be cloned through a symlink left there.
	if err := Clone(l.upper, to, LinkFile, nil); err != nil {
		return err
	}
	return Clone(l.base, to, LinkFile, func(path string, entry fs.DirEntry) bool {
		above, err := os.Lstat(filepath.Join(l.upper, path))
		return stale[path] || entry.IsDir() && (err == nil && !above.IsDir() || err != nil && l.isCopy)
	})
}
