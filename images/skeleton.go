package images

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"aether/sandbox"
)

const userName = "aether"

// identity is the part of the environment that no image decides.
var identity = []string{"HOME=" + sandbox.Home, "USER=" + userName, "LOGNAME=" + userName}

func folder(path string, mode fs.FileMode) sandbox.File {
	return sandbox.File{Path: path, Mode: fs.ModeDir | mode}
}

func link(path, target string) sandbox.File {
	return sandbox.File{Path: path, Mode: fs.ModeSymlink | 0o777, Content: target}
}

func text(path string, lines ...string) sandbox.File {
	return sandbox.File{Path: path, Mode: 0o644, Content: strings.Join(lines, "\n") + "\n"}
}

// skeleton is the part of a root folder that aether makes up.
func skeleton() []sandbox.File {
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

func has(image sandbox.Image, path string) bool {
	return slices.ContainsFunc(image.Files, func(file sandbox.File) bool { return file.Path == path })
}

// addFolders gives the image the folder at path, and those above it.
func addFolders(image *sandbox.Image, path string) {
	if path != "/" && !has(*image, path) {
		addFolders(image, filepath.Dir(path))
		image.Files = append(image.Files, folder(path, 0o755))
	}
}
