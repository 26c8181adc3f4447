// Package images builds the root folders that sandboxes run on, and the toolchains and caches in them.
package images

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"aether/internal/files"
	"aether/sandbox"
)

// HostName is what flags and settings call the Host image.
const HostName = "host"

// systemFolders hold the programs and libraries. Most systems have all but /usr as links into it.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

// etcEntries are all of the host's /etc that a sandbox sees. None holds a credential or a socket.
var etcEntries = []string{
	"alternatives", // cc, awk and java are links through it
	"ld.so.cache", "services", "protocols", "os-release", "mime.types", "terminfo", "magic",
	// Public certificates, without the private keys that are kept beside them.
	"ssl/certs", "ssl/openssl.cnf", "ca-certificates/extracted", "pki/ca-trust/extracted", "pki/tls/certs", "crypto-policies",
}

// Toolchain is a compiler or runtime of the host's, shown to sandboxes at its own path.
type Toolchain struct {
	Root string // its programs are in bin
	Env  []string
}

// Host returns an image of this machine's programs, read-only, with a generated /etc and nothing of
// /var, /run or any home. Folders in private stay out of sight even if they lie under a system folder.
func Host(toolchains []Toolchain, private []string) (sandbox.Image, error) {
	image := sandbox.Image{Files: skeleton()}
	for _, folder := range systemFolders {
		switch info, err := os.Lstat(folder); {
		case err != nil:
		case info.IsDir():
			show(&image, folder)
		default:
			target, err := os.Readlink(folder)
			if err != nil {
				return image, fmt.Errorf("build the host image: %w", err)
			}
			image.Files = append(image.Files, sandbox.File{Path: folder, Mode: fs.ModeSymlink | 0o777, Content: target})
		}
	}
	show(&image, "/usr/local")
	for _, entry := range etcEntries {
		show(&image, filepath.Join("/etc", entry))
	}
	for _, folder := range private {
		if shows(image, folder) {
			image.Mounts = append(image.Mounts, sandbox.Mount{Kind: sandbox.Memory, Target: folder})
		}
	}
	var path []string
	for _, toolchain := range toolchains {
		show(&image, toolchain.Root)
		path = append(path, filepath.Join(toolchain.Root, "bin"))
		image.Env = append(image.Env, toolchain.Env...)
	}
	path = append(path, "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
	image.Env = append(image.Env, "PATH="+strings.Join(path, ":"), "HOME="+sandbox.Home, "USER="+userName, "LOGNAME="+userName, "LANG=C.UTF-8")
	return image, nil
}

// show mounts a path of the host's read-only, unless it is missing or already in sight.
func show(image *sandbox.Image, path string) {
	source, err := filepath.EvalSymlinks(path)
	if err == nil && !shows(*image, path) {
		image.Mounts = append(image.Mounts, sandbox.Mount{Kind: sandbox.ReadOnly, Source: source, Target: path})
	}
}

// shows reports whether a mount of the image holds path. A mount leaves out other filesystems under it.
func shows(image sandbox.Image, path string) bool {
	for _, mount := range slices.Backward(image.Mounts) {
		if files.Within(path, mount.Target) {
			return mount.Kind == sandbox.ReadOnly && sameFilesystem(path, mount.Source)
		}
	}
	return false
}

func sameFilesystem(a, b string) bool {
	var statA, statB syscall.Stat_t
	return syscall.Stat(a, &statA) == nil && syscall.Stat(b, &statB) == nil && statA.Dev == statB.Dev
}

const userName = "aether"

func skeleton() []sandbox.File {
	folder := func(path string, mode fs.FileMode) sandbox.File {
		return sandbox.File{Path: path, Mode: fs.ModeDir | mode}
	}
	link := func(path, target string) sandbox.File {
		return sandbox.File{Path: path, Mode: fs.ModeSymlink | 0o777, Content: target}
	}
	text := func(path string, lines ...string) sandbox.File {
		return sandbox.File{Path: path, Mode: 0o644, Content: strings.Join(lines, "\n") + "\n"}
	}
	uid, gid := sandbox.User()
	return []sandbox.File{
		// runc gives a tmpfs the mode of the folder under it.
		folder("/tmp", fs.ModeSticky|0o777), folder("/run", fs.ModeSticky|0o777),
		folder("/var", 0o755), link("/var/tmp", "../tmp"), link("/var/run", "../run"),
		folder("/etc", 0o755), link("/etc/mtab", "/proc/self/mounts"),
		text("/etc/passwd",
			"root:x:0:0:root:/root:/bin/false",
			fmt.Sprintf("%s:x:%d:%d:Aether:%s:/bin/sh", userName, uid, gid, sandbox.Home),
			"nobody:x:65534:65534:nobody:/:/bin/false"),
		text("/etc/group", fmt.Sprintf("%s:x:%d:", userName, gid), "root:x:0:", "nogroup:x:65534:"),
		text("/etc/hosts", "127.0.0.1 localhost", "::1 localhost", "127.0.1.1 "+sandbox.Hostname),
		text("/etc/hostname", sandbox.Hostname),
		text("/etc/nsswitch.conf", "passwd: files", "group: files", "hosts: files"),
		text("/etc/resolv.conf", "# There is no network."),
	}
}
