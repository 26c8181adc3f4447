package run

import (
	"path"
	"strconv"
	"unicode/utf8"

	"aether/internal/problem"
	"aether/internal/repo/tree"
)

// File is one path of a change.
type File struct {
	Path    string `json:"path"`   // as QuotePath gives it
	Change  string `json:"change"` // added, modified or deleted
	Added   int    `json:"lines_added"`
	Deleted int    `json:"lines_deleted"`
	Binary  bool   `json:"binary,omitempty"`
	SameAs  string `json:"same_as,omitempty"` // the other half of a plain rename
	Order   int    `json:"order,omitempty"`   // the agent wrote it after the files with a lower one
}

// Order ranks the files of a change by when they were written, which make goes by. Its keys are quoted paths.
type Order map[string]int

// Of returns the rank of a path that is not quoted.
func (o Order) Of(path string) int { return o[QuotePath(path)] }

// Then returns an order in which the files of later come after all of these.
func (o Order) Then(later Order) Order {
	joined := make(Order, len(o)+len(later))
	last := 0
	for path, rank := range o {
		joined[path] = rank
		last = max(last, rank)
	}
	for path, rank := range later {
		joined[path] = last + rank
	}
	return joined
}

// OrderOf returns that of a change's files.
func OrderOf(files []File) Order {
	order := make(Order, len(files))
	for _, file := range files {
		order[file.Path] = file.Order
	}
	return order
}

// FilesOf describes the changes between two trees, but for their counts of lines.
func FilesOf(changes []tree.Change, order Order) (files []File) {
	for _, change := range changes {
		file := File{Path: QuotePath(change.Path), Change: "modified", Order: order.Of(change.Path)}
		switch {
		case change.Old == nil:
			file.Change = "added"
		case change.New == nil:
			file.Change = "deleted"
		}
		files = append(files, file)
	}
	pairRenames(changes, files)
	return files
}

// SetLineCounts gives each file the count for its path.
func SetLineCounts(files []File, counts map[string]tree.LineCount) {
	for i := range files {
		count := counts[UnquotePath(files[i].Path)]
		files[i].Added = count.Added
		files[i].Deleted = count.Deleted
		files[i].Binary = count.Binary
	}
}

// HasLineCounts reports whether the file is known to gain or lose lines, or to be binary.
func (f File) HasLineCounts() bool { return f.Added > 0 || f.Deleted > 0 || f.Binary }

// pairRenames marks the files, one for each change, that only move. Among several with the same content,
// it pairs first those that keep their name, and then the rest in order.
func pairRenames(changes []tree.Change, files []File) {
	pairAlike(changes, files, path.Base)
	pairAlike(changes, files, func(string) string { return "" })
}

// pairAlike pairs the deleted and added files that have no partner yet, and have the same content, mode and name.
func pairAlike(changes []tree.Change, files []File, nameOf func(path string) string) {
	likeness := func(file *tree.File) tree.File {
		return tree.File{Path: nameOf(file.Path), Mode: file.Mode, ID: file.ID}
	}
	deleted := map[tree.File][]int{}
	for i, change := range changes {
		if change.New == nil && change.Old.Size > 0 && files[i].SameAs == "" {
			key := likeness(change.Old)
			deleted[key] = append(deleted[key], i)
		}
	}
	for i, change := range changes {
		if change.Old != nil || files[i].SameAs != "" {
			continue
		}
		if key := likeness(change.New); len(deleted[key]) > 0 {
			from := deleted[key][0]
			deleted[key] = deleted[key][1:]
			files[i].SameAs = files[from].Path
			files[from].SameAs = files[i].Path
		}
	}
}

// Renamed is the Change that JoinRenames gives a file which has only moved.
const Renamed = "renamed"

// JoinRenames returns a change's files as people count them: a file that only moves is one, and not two.
// Its Path is then the new one, and SameAs the old.
func JoinRenames(files []File) (joined []File) {
	for _, file := range files {
		switch {
		case file.SameAs == "":
			joined = append(joined, file)
		case file.Change == "added":
			joined = append(joined, File{Path: file.Path, Change: Renamed, SameAs: file.SameAs})
		}
	}
	return joined
}

// CountFiles counts the files of a change as JoinRenames lists them.
func CountFiles(changes []tree.Change) int { return len(JoinRenames(FilesOf(changes, nil))) }

// HasChange returns nil if the run's change is known, even if it is empty, and otherwise why not.
func (r *Run) HasChange() error {
	switch {
	case !r.Candidate.IsZero():
		return nil
	case r.KeptBy != "":
		return problem.New(problem.Usage, "the change of run %s was never read: it is too large, or reading it failed", r.ID).
			Hint("leave out what is in the way with `aether verify %s --drop PATH`", r.ID)
	case r.Status.IsLive():
		return problem.New(problem.Usage, "run %s is still %s, so its change is not recorded yet", r.ID, r.Status).
			Hint("wait for it to end with `aether attach %s`", r.ID)
	}
	return problem.New(problem.Usage, "run %s ended before a change was recorded (status: %s)", r.ID, r.Status).
		Hint("see `aether logs %s`", r.ID)
}

// PathsNotIn lists the paths that the run changes or was refused for, and that none of the others has.
func (r *Run) PathsNotIn(others ...*Run) (paths []string) {
	known := map[string]bool{}
	for _, other := range others {
		for _, file := range other.Files {
			known[file.Path] = true
		}
	}
	note := func(path string) {
		if path != "" && !known[path] {
			known[path] = true
			paths = append(paths, path)
		}
	}
	for _, file := range r.Files {
		note(file.Path)
	}
	for _, violation := range r.Violations {
		note(violation.Path)
	}
	return paths
}

// QuotePath quotes a path that is not UTF-8, as JSON cannot hold one.
func QuotePath(path string) string {
	if utf8.ValidString(path) {
		return path
	}
	return strconv.Quote(path)
}

// UnquotePath undoes QuotePath.
func UnquotePath(stored string) string {
	if path, err := strconv.Unquote(stored); err == nil && !utf8.ValidString(path) {
		return path
	}
	return stored
}

// Paths counts some paths, and names the first hundred.
type Paths struct {
	Count int          `json:"count"`
	First List[string] `json:"paths"`
}

// PathsOf returns the Paths for all.
func PathsOf(all []string) Paths { return Paths{len(all), all[:min(len(all), 100)]} }
