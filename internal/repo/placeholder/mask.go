package placeholder

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"aether/internal/repo/tree"
	"aether/internal/secrets"
)

// Store holds trees.
type Store interface {
	Reader
	// Save stores the tree t. Each of its files must be in the store already, or have one of the contents.
	// Base is a stored tree whose folders need not be written again.
	Save(ctx context.Context, t, base *tree.Tree, contents ...[]byte) error
}

// Trees masks a baseline, and the trees that are made from it. It is safe for concurrent use.
type Trees struct {
	mutex    sync.Mutex
	masker   *Masker
	store    Store
	baseline *tree.Tree
	isShared func(path string) bool
	private  []tree.File // the baseline's files that have credentials to mask
}

// ForBaseline scans a baseline. IsShared says whether an agent may see the credentials that a path holds.
func (m *Masker) ForBaseline(
	ctx context.Context, store Store, baseline *tree.Tree, isShared func(path string) bool,
) (*Trees, error) {
	found, err := m.withCredentialsIn(ctx, store, baseline)
	if err != nil {
		return nil, err
	}
	private := slices.DeleteFunc(found, func(file tree.File) bool { return isShared(file.Path) })
	return &Trees{masker: m, store: store, baseline: baseline, isShared: isShared, private: private}, nil
}

// BaselineHasCredentials reports whether the baseline holds any that an agent must not see.
func (t *Trees) BaselineHasCredentials() bool { return len(t.private) > 0 }

// Mask stores a tree with placeholders in the place of its credentials, and returns it and them.
// A file that cannot be masked is left out.
func (t *Trees) Mask(ctx context.Context, unmasked *tree.Tree) (*tree.Tree, secrets.Values, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	found := t.private
	if unmasked.ID != t.baseline.ID {
		var err error
		if found, err = t.masker.withCredentialsIn(ctx, t.store, unmasked); err != nil {
			return nil, nil, err
		}
	}
	// The baseline's credentials stay masked wherever an earlier change has left them: moved into a shared file, or
	// cut off from what shows them to be credentials, as a key is without its first line.
	var known map[string]bool
	if unmasked.ID != t.baseline.ID && t.BaselineHasCredentials() {
		var err error
		if known, err = t.privateValues(ctx); err != nil {
			return nil, nil, err
		}
		found = t.withChanged(found, unmasked)
	}
	found = slices.DeleteFunc(slices.Clone(found), func(file tree.File) bool {
		return t.isShared(file.Path) && !t.isSharedAndChanged(file)
	})

	var edits edits
	all := map[string]bool{}
	err := t.store.ReadFiles(ctx, found, func(i int, content io.Reader) error {
		file := found[i]
		text, values, err := readWithValues(content, file.Size)
		if t.isShared(file.Path) {
			values = slices.DeleteFunc(values, func(value string) bool { return !known[value] })
		}
		values = withKnown(values, known, text)
		if err != nil || len(values) == 0 {
			return err
		}
		for _, value := range values {
			all[value] = true
		}
		if masked, ok := t.masker.replace(text, values); ok && text != "" {
			edits.write(file, masked)
		} else {
			edits.changes = append(edits.changes, tree.Change{Path: file.Path})
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	masked, err := edits.save(ctx, t.store, unmasked)
	return masked, slices.Sorted(maps.Keys(all)), err
}

// withChanged adds to a list the other files of a tree that are not as the baseline has them.
func (t *Trees) withChanged(list []tree.File, changed *tree.Tree) []tree.File {
	isListed := map[string]bool{}
	for _, file := range list {
		isListed[file.Path] = true
	}
	for _, change := range tree.Diff(t.baseline, changed) {
		if change.New != nil && !isListed[change.Path] {
			list = append(list, *change.New)
		}
	}
	return list
}

// withKnown adds to a text's credentials those of the known ones that it holds.
func withKnown(values []string, known map[string]bool, text string) []string {
	const shortest = 16 // a key's last line can be short enough to stand anywhere by chance
	for value := range known {
		if len(value) >= shortest && !slices.Contains(values, value) && strings.Contains(text, value) {
			values = append(values, value)
		}
	}
	return values
}

func (t *Trees) isSharedAndChanged(file tree.File) bool {
	old := t.baseline.File(file.Path)
	return (old == nil || old.ID != file.ID) && t.isShared(file.Path)
}

func (t *Trees) privateValues(ctx context.Context) (map[string]bool, error) {
	all := map[string]bool{}
	err := t.store.ReadFiles(ctx, t.private, func(i int, content io.Reader) error {
		values, err := secrets.ValuesIn(content, t.private[i].Size)
		for _, value := range values {
			all[value] = true
		}
		return err
	})
	return all, err
}

// readWithValues returns a file's credentials and, unless that is over MaxFileSize, its text.
func readWithValues(content io.Reader, size int64) (text string, values []string, err error) {
	var kept strings.Builder
	if size <= MaxFileSize {
		content = io.TeeReader(content, &kept)
	}
	values, err = secrets.ValuesIn(content, size)
	return kept.String(), values, err
}

// edits collects new contents for some of a tree's files.
type edits struct {
	changes  []tree.Change
	contents [][]byte
}

func (e *edits) write(file tree.File, text string) {
	content := []byte(text)
	file = tree.NewFile(file.Path, file.Mode, content)
	e.changes = append(e.changes, tree.Change{Path: file.Path, New: &file})
	e.contents = append(e.contents, content)
}

func (e *edits) save(ctx context.Context, store Store, original *tree.Tree) (*tree.Tree, error) {
	if len(e.changes) == 0 {
		return original, nil
	}
	edited := original.With(e.changes)
	return edited, store.Save(ctx, edited, original, e.contents...)
}
