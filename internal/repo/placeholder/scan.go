package placeholder

import (
	"context"
	"io"
	"strings"

	"aether/internal/files"
	"aether/internal/repo/tree"
	"aether/internal/secrets"
)

// Reader streams the content of files to visit, in order.
type Reader interface {
	ReadFiles(ctx context.Context, list []tree.File, visit func(index int, content io.Reader) error) error
}

// withCredentials returns the files that hold a credential in a known format. Source names what they are from.
func (m *Masker) withCredentials(ctx context.Context, from Reader, source string, list []tree.File) ([]tree.File, error) {
	return filter(ctx, from, m.answers(source+"-"+secrets.Version(), len(list)), list, holdsCredential)
}

func holdsCredential(content io.Reader, size int64) (bool, error) {
	values, err := secrets.ValuesIn(content, size)
	return len(values) > 0, err
}

// withCredentialsIn is withCredentials for a stored tree. It keeps an answer for each folder too,
// and so passes over all of a large tree but what has changed.
func (m *Masker) withCredentialsIn(ctx context.Context, store Store, t *tree.Tree) ([]tree.File, error) {
	ofFolders := m.answers("folders-"+secrets.Version(), len(t.Folders))
	ids := make([]tree.ID, len(t.Folders))
	for i, folder := range t.Folders {
		ids[i] = folder.ID
	}
	known := ofFolders.lookUp(ids)
	isClean := map[string]bool{}
	for _, folder := range t.Folders {
		holds, ok := known[folder.ID]
		isClean[folder.Path] = ok && !holds
	}
	ofFiles := m.answers("files-"+secrets.Version(), len(t.Files))
	found, err := filter(ctx, store, ofFiles, filesOutside(t, isClean), holdsCredential)
	if err != nil {
		return nil, err
	}

	holds := map[string]bool{"": len(found) > 0}
	for _, file := range found {
		for _, folder := range tree.Parents(file.Path) {
			holds[folder] = true
		}
	}
	learnt := map[tree.ID]bool{}
	for _, folder := range t.Folders {
		if _, ok := known[folder.ID]; !ok {
			learnt[folder.ID] = holds[folder.Path]
		}
	}
	ofFolders.add(learnt, known)
	return found, nil
}

// filesOutside lists a tree's files, but for those that lie right in some folders.
func filesOutside(t *tree.Tree, folders map[string]bool) (list []tree.File) {
	for _, file := range t.Files {
		if folder := file.Path[:max(strings.LastIndexByte(file.Path, '/'), 0)]; !folders[folder] {
			list = append(list, file)
		}
	}
	return list
}

// Holding returns the files that hold a value, whatever that looks like.
func (m *Masker) Holding(ctx context.Context, from Reader, list []tree.File, value string) ([]tree.File, error) {
	watch := secrets.NewWatch(secrets.Values{value})
	return filter(ctx, from, m.answers("value-"+m.Hash(value), len(list)), list, func(content io.Reader, _ int64) (bool, error) {
		return watch.Sees(content)
	})
}

// filter returns the files that pass a test. It keeps the answers, and so reads no content twice.
func filter(
	ctx context.Context, from Reader, kept answers, list []tree.File, test func(io.Reader, int64) (bool, error),
) ([]tree.File, error) {
	ids := make([]tree.ID, len(list))
	for i, file := range list {
		ids[i] = file.ID
	}
	known := kept.lookUp(ids)
	var unknown []tree.File
	learnt := map[tree.ID]bool{}
	for _, file := range list {
		_, isKnown := known[file.ID]
		if _, isListed := learnt[file.ID]; !isKnown && !isListed {
			learnt[file.ID] = false
			unknown = append(unknown, file)
		}
	}
	results, err := testAll(ctx, from, unknown, test)
	if err != nil {
		return nil, err
	}
	for i, file := range unknown {
		learnt[file.ID] = results[i]
	}
	kept.add(learnt, known)
	var passed []tree.File
	for _, file := range list {
		if known[file.ID] || learnt[file.ID] {
			passed = append(passed, file)
		}
	}
	return passed, nil
}

// testAll shares a long list out among the processors.
func testAll(
	ctx context.Context, from Reader, list []tree.File, test func(io.Reader, int64) (bool, error),
) ([]bool, error) {
	results := make([]bool, len(list))
	return results, files.InBatches(ctx, len(list), func(start, end int) error {
		return from.ReadFiles(ctx, list[start:end], func(i int, content io.Reader) (err error) {
			results[start+i], err = test(content, list[start+i].Size)
			return err
		})
	})
}
