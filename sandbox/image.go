package sandbox

import "io/fs"

// Image is a sandbox's root folder and its basic environment.
type Image struct {
	Files  []File // parents come before what they hold
	Mounts []Mount
	Env    []string
}

// File is a file, folder or symlink of an Image.
type File struct {
	Path    string // absolute
	Mode    fs.FileMode
	Content string // for a symlink, its target
}

// Mount puts something of the host's at a path in the sandbox. What is mounted under Source stays out.
type Mount struct {
	Kind   MountKind
	Source string
	Target string
	// For an Overlay: two empty folders that User owns, on one filesystem. Changes go to Upper.
	Upper, Work string
}

// MountKind says where a sandbox's writes to a Mount go.
type MountKind int

// The kinds of mount.
const (
	ReadOnly MountKind = iota // writes fail
	Writable                  // writes reach Source
	Overlay                   // writes reach Upper; see Layer
	Memory                    // there is no Source, and writes end with the sandbox
)
