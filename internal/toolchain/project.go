package toolchain

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"aether/images"
	"aether/internal/files"
	"aether/internal/repo/tree"
)

// maxFileSize bounds a manifest or a lock file. A larger one reads as empty.
const maxFileSize = 64 << 20

// Project is a tree, and the place on this machine that it comes from. It is not safe for concurrent use.
// Its folders are paths from the root, which is ".".
type Project struct {
	Root   string
	Folder string // where the user stands
	Tree   *tree.Tree
	Read   func(tree.File) ([]byte, error)
	// Tracks reports whether git has a path that the tree lacks.
	// Such a file came with the repository, and is not the user's own.
	Tracks func(path string) bool
	Image  *images.Image // nil for the host's programs
	Tools  []string      // more programs from the user's PATH, by name

	err         error           // the first from Read
	byLastByte  [256][]fileName // the tree's files, by how their names end
	byPattern   map[string][]string
	contents    map[string][]byte
	environment *Environment
	host        *hostPrograms
	virtualenvs []virtualenv // the user's own, once they are known
}

// fileName is enough of a file's name to rule out most patterns, without reading its path.
type fileName struct {
	position  int32 // in the tree
	firstByte byte
}

// named lists the project's own files whose name matches one of the patterns. Each has at most one star.
func (p *Project) named(patterns ...string) (paths []string) {
	if p.byPattern == nil {
		p.byPattern = map[string][]string{}
		for i, file := range p.Tree.Files {
			last := file.Path[len(file.Path)-1]
			first := file.Path[strings.LastIndexByte(file.Path, '/')+1]
			p.byLastByte[last] = append(p.byLastByte[last], fileName{int32(i), first})
		}
	}
	for _, pattern := range patterns {
		found, isKnown := p.byPattern[pattern]
		if !isKnown {
			found = p.search(pattern)
			p.byPattern[pattern] = found
		}
		paths = append(paths, found...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// filesUnder lists the files in a folder, at any depth, whose name matches one of the patterns.
func (p *Project) filesUnder(folder string, patterns ...string) []string {
	return slices.DeleteFunc(p.named(patterns...), func(file string) bool { return !within(file, folder) })
}

// namedIn lists the files right in dir whose name matches one of the patterns.
func (p *Project) namedIn(dir string, patterns ...string) []string {
	return slices.DeleteFunc(p.named(patterns...), func(file string) bool { return path.Dir(file) != dir })
}

// search lists the files whose name matches a pattern, apart from those of packages that were committed.
func (p *Project) search(pattern string) (found []string) {
	start, end, hasStar := strings.Cut(pattern, "*")
	groups := p.byLastByte[:]
	if pattern != "" && !strings.HasSuffix(pattern, "*") {
		last := int(pattern[len(pattern)-1])
		groups = groups[last : last+1]
	}
	for _, group := range groups {
		for _, candidate := range group {
			if start != "" && start[0] != candidate.firstByte {
				continue
			}
			file := p.Tree.Files[candidate.position].Path
			name := file[strings.LastIndexByte(file, '/')+1:]
			matches := name == pattern || hasStar && hasEnds(name, start, end)
			if matches && !isInNodeModules(file) {
				found = append(found, file)
			}
		}
	}
	return found
}

func hasEnds(name, start, end string) bool {
	return len(name) >= len(start)+len(end) && strings.HasPrefix(name, start) && strings.HasSuffix(name, end)
}

// foldersWith lists the folders that hold such a file.
func (p *Project) foldersWith(patterns ...string) (folders []string) {
	for _, file := range p.named(patterns...) {
		folders = append(folders, path.Dir(file))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func (p *Project) has(dir, name string) bool { return p.Tree.File(path.Join(dir, name)) != nil }

// text returns a file of the tree, or nil. It follows a link that stays in the tree.
func (p *Project) text(dir, name string) []byte {
	file := p.Tree.File(path.Join(dir, name))
	if file == nil || file.Size > maxFileSize {
		return nil
	}
	content, ok := p.contents[file.Path]
	if ok {
		return content
	}
	if p.contents == nil {
		p.contents = map[string][]byte{}
	}
	content, err := p.Read(*file)
	p.err = cmp.Or(p.err, err)
	p.contents[file.Path] = nil // which ends a loop of links
	if file.Mode == tree.Symlink {
		content = p.text(path.Dir(file.Path), string(content))
	} else {
		content, _ = io.ReadAll(files.Text(bytes.NewReader(content)))
	}
	if p.err == nil {
		p.err = checkTOML(file.Path, content)
	}
	p.contents[file.Path] = content
	return content
}

// textOrIgnored is text, or else the ignored file of that name in the working tree.
func (p *Project) textOrIgnored(dir, name string) []byte {
	if p.has(dir, name) {
		return p.text(dir, name)
	}
	if info, err := os.Lstat(filepath.Join(p.Root, dir, name)); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return readFile(p.Root, dir, name)
}

// anyMatches reports whether a pattern is in one of the first files.
func (p *Project) anyMatches(files []string, pattern Pattern) bool {
	const enoughFiles = 100
	return slices.ContainsFunc(files[:min(len(files), enoughFiles)], func(file string) bool {
		return pattern.Match(p.text(".", file))
	})
}

// anyUnderMatches reports whether a pattern is in any of the files under a folder that have one of some names.
func (p *Project) anyUnderMatches(folder string, pattern Pattern, names ...string) bool {
	return slices.ContainsFunc(p.filesUnder(folder, names...), func(file string) bool {
		return pattern.Match(p.text(".", file))
	})
}

func (p *Project) lacks(path string) bool { return p.Tree.File(path) == nil && !p.Tree.HasFolder(path) }

// scriptCommand returns the command for a shell script, which may have been committed without its mode.
func scriptCommand(p *Project, dir, name string) []string {
	if file := p.Tree.File(path.Join(dir, name)); file != nil && file.Mode == tree.Regular {
		return []string{"sh", name}
	}
	return []string{"./" + name}
}
