package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/moby/sys/mountinfo"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"aether/internal/wire"
)

// mount is an entry of the spec, with its options parsed and its sources open.
type mount struct {
	specs.Mount
	source handle // of a bind
	flags  uintptr
	data   []string
}

var mountFlags = map[string]uintptr{
	"bind":   unix.MS_BIND,
	"ro":     unix.MS_RDONLY,
	"nosuid": unix.MS_NOSUID,
	"nodev":  unix.MS_NODEV,
	"noexec": unix.MS_NOEXEC,
	"rw":     0,
	"exec":   0,
}

func openMount(entry specs.Mount) (m mount, err error) {
	m.Mount = entry
	for _, option := range entry.Options {
		if flag, ok := mountFlags[option]; ok {
			m.flags |= flag
			continue
		}
		if key, path, _ := strings.Cut(option, "="); key == "lowerdir" || key == "upperdir" || key == "workdir" {
			layer, err := openHandle(wire.UnescapeLayer(path))
			if err != nil {
				return m, err
			}
			option = key + "=" + layer.path()
		}
		m.data = append(m.data, option)
	}
	if m.flags&unix.MS_BIND != 0 {
		m.source, err = openHandle(entry.Source)
	}
	return m, err
}

func (r *root) attach(m mount) error {
	isBind := m.flags&unix.MS_BIND != 0
	point, err := r.mountPoint(m.Destination, !isBind || m.source.isFolder())
	if err != nil {
		return err
	}
	defer point.close()
	if !isBind {
		return unix.Mount(m.Source, point.path(), m.Type, m.flags, strings.Join(m.data, ","))
	}
	err = unix.Mount(m.source.path(), point.path(), "", unix.MS_BIND, "")
	if errors.Is(err, unix.EINVAL) {
		err = r.bindAndCover(m, point)
	}
	if err != nil || m.flags == unix.MS_BIND {
		return err
	}
	return r.restrict(m.Destination, m.flags)
}

// bindAndCover binds a folder that has mounts under it. A user namespace may not
// uncover what lies below those, so they come along, and are covered instead.
func (r *root) bindAndCover(m mount, point handle) error {
	source, err := os.Readlink(m.source.path())
	if err != nil {
		return err
	}
	under, err := mountinfo.GetMounts(mountinfo.PrefixFilter(source))
	if err != nil {
		return err
	}
	if err := unix.Mount(m.source.path(), point.path(), "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	for _, inner := range under {
		if inner.Mountpoint != source {
			if err := r.mask(filepath.Join(m.Destination, strings.TrimPrefix(inner.Mountpoint, source))); err != nil {
				return err
			}
		}
	}
	return nil
}

// mask hides a path, if it exists, behind an empty folder or file.
func (r *root) mask(path string) error {
	point, err := r.open(path)
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.EACCES):
		return nil
	case err != nil:
		return err
	case point.isFolder():
		return unix.Mount("tmpfs", point.path(), "tmpfs", unix.MS_RDONLY, "mode=555")
	}
	return unix.Mount("/dev/null", point.path(), "", unix.MS_BIND, "")
}

// restrict adds flags to the mount at path. It repeats those already set, which a user namespace may not clear.
func (r *root) restrict(path string, flags uintptr) error {
	mounted, err := r.open(path)
	if err != nil {
		return err
	}
	defer mounted.close()
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(mounted), &stat); err != nil {
		return err
	}
	// These four have the same bits in statfs and in mount. The atime flags are kept when none is given.
	kept := uintptr(stat.Flags) & (unix.ST_RDONLY | unix.ST_NOSUID | unix.ST_NODEV | unix.ST_NOEXEC)
	return unix.Mount("", mounted.path(), "", unix.MS_REMOUNT|unix.MS_BIND|flags|kept, "")
}
