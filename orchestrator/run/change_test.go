package run

import (
	"fmt"
	"testing"

	"aether/internal/repo/tree"
)

func TestThenPutsLaterFilesAfterAllEarlierOnes(t *testing.T) {
	first := Order{"a": 1, "b": 3}
	equal(t, "joined", first.Then(Order{"a": 2, "c": 1}), Order{"b": 3, "c": 4, "a": 5})
	equal(t, "the first, afterwards", first, Order{"a": 1, "b": 3})
	equal(t, "after nothing", Order(nil).Then(first), first)
}

func TestARunWithoutAChangeSaysWhetherOneIsToCome(t *testing.T) {
	for status, want := range map[Status]string{
		Running: "run r1 is still running, so its change is not recorded yet",
		Errored: "run r1 ended before a change was recorded (status: error)",
	} {
		r := &Run{ID: "r1", Status: status}
		equal(t, "HasChange", fmt.Sprint(r.HasChange()), want)
	}
}

func TestAPathThatIsNotUTF8IsQuoted(t *testing.T) {
	for path, quoted := range map[string]string{"é.txt": "é.txt", `"a"`: `"a"`, "\xff.txt": `"\xff.txt"`} {
		equal(t, "QuotePath", QuotePath(path), quoted)
		equal(t, "UnquotePath", UnquotePath(quoted), path)
		equal(t, "its rank", OrderOf([]File{{Path: quoted, Order: 7}}).Of(path), 7)
	}
}

func TestFilesOfDescribesEachChangeAndPairsPlainRenames(t *testing.T) {
	file := func(path string, content byte) tree.File {
		return tree.File{Path: path, Mode: tree.Regular, ID: tree.ID{content}, Size: int64(content)}
	}
	program := file("program", 4)
	program.Mode = tree.Executable
	before := tree.New([]tree.File{file("edited", 1), file("from", 3), file("script", 4), file("empty", 0)})
	after := tree.New([]tree.File{file("edited", 2), file("to", 3), file("to2", 3), program, file("\xff", 0)})
	counts := map[string]tree.LineCount{"edited": {Added: 2, Deleted: 1}, "program": {Binary: true}}
	files := FilesOf(tree.Diff(before, after), Order{"edited": 2, `"\xff"`: 1})
	SetLineCounts(files, counts)
	equal(t, "files", files, []File{
		{Path: "edited", Change: "modified", Added: 2, Deleted: 1, Order: 2},
		{Path: "empty", Change: "deleted"},
		{Path: "from", Change: "deleted", SameAs: "to"},
		{Path: "program", Change: "added", Binary: true},
		{Path: "script", Change: "deleted"},
		{Path: "to", Change: "added", SameAs: "from"},
		{Path: "to2", Change: "added"},
		{Path: `"\xff"`, Change: "added", Order: 1},
	})
}

func TestIdenticalFilesThatMoveKeepTheirNames(t *testing.T) {
	same := func(paths ...string) *tree.Tree {
		var files []tree.File
		for _, path := range paths {
			files = append(files, tree.NewFile(path, tree.Regular, []byte("x")))
		}
		return tree.New(files)
	}
	changes := tree.Diff(same("old/a", "old/b", "old/c"), same("new/b", "new/c", "new/z"))
	equal(t, "files", JoinRenames(FilesOf(changes, nil)), []File{
		{Path: "new/b", Change: Renamed, SameAs: "old/b"},
		{Path: "new/c", Change: Renamed, SameAs: "old/c"},
		{Path: "new/z", Change: Renamed, SameAs: "old/a"},
	})
}
