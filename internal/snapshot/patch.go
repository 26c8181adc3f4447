package snapshot

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"

	"aether/internal/files"
	"aether/internal/git"
	"aether/internal/pack"
	"aether/internal/problem"
	"aether/internal/tree"
)

const (
	maxPatchSize = 64 << 20
	// maxTextSize bounds the files whose line endings are matched.
	maxTextSize = 16 << 20
)

var (
	lf, crlf = []byte("\n"), []byte("\r\n")
	// Git ends a patch's own lines with LF whatever the files have, so an editor or a shell has been at this one.
	windowsHeader = regexp.MustCompile(`\A(?:[^\n]*\r\n)*(?:diff --git |\+\+\+ )[^\n]*\r\n`)
)

// ReadPatch reads a patch of at most 64 MiB, however Windows saved it.
func ReadPatch(from io.Reader) ([]byte, error) {
	patch, err := files.ReadText(from, maxPatchSize)
	if windowsHeader.Match(patch) {
		patch = bytes.ReplaceAll(patch, crlf, lf)
	}
	if len(patch) > 0 && !bytes.HasSuffix(patch, lf) {
		patch = append(patch, lf...)
	}
	return patch, err
}

// Patch returns base with a patch applied. It may use scratch, a folder.
func (s Store) Patch(ctx context.Context, base *tree.Tree, patch []byte, scratch string) (*tree.Tree, error) {
	patched, err := s.patchExactly(ctx, base, patch, scratch)
	if refusal, ok := errors.AsType[*git.Error](err); ok && refusal.Command == "apply" {
		if patched, retryErr := s.patchAsCommitted(ctx, base, patch, scratch); retryErr == nil {
			return patched, nil
		}
		return nil, problem.New(problem.Usage, "the patch does not apply: %s", refusal.Message).
			Hint("make it with `git diff --binary` against this tree, or name the commit that it is for with --base")
	} else if errors.Is(err, errNotAFile) {
		return nil, problem.New(problem.Usage, "the patch cannot be used: %w", err).Hint("verify a change to a submodule with --rev")
	}
	return patched, err
}

func (s Store) patchExactly(ctx context.Context, base *tree.Tree, patch []byte, scratch string) (*tree.Tree, error) {
	id, err := s.Bare.Patch(ctx, base.ID, patch, scratch)
	if err != nil {
		return nil, err
	}
	return s.adopt(ctx, id, base)
}

// patchAsCommitted is for a patch that git made in a CRLF checkout: it speaks of the files as committed, with LF.
func (s Store) patchAsCommitted(ctx context.Context, base *tree.Tree, patch []byte, scratch string) (*tree.Tree, error) {
	paths, err := s.PatchPaths(ctx, patch)
	if err != nil {
		return nil, err
	}
	if paths, err = s.selectByEnding(ctx, base, paths, crlf); err != nil {
		return nil, err
	}
	committed, err := s.convert(ctx, base, paths, lf)
	if err != nil {
		return nil, err
	}
	patched, err := s.patchExactly(ctx, committed, patch, scratch)
	if err != nil {
		return nil, err
	}
	return s.convert(ctx, patched, paths, crlf)
}

// carry merges the change between two commits' trees into onto.
// Where git has checked a file out with CRLF, the change gets those line endings too.
func (s Store) carry(ctx context.Context, before, after, onto *tree.Tree) (merged *tree.Tree, conflicts []string, err error) {
	var paths []string
	for _, change := range tree.Diff(before, after) {
		if ours := onto.File(change.Path); change.Old != nil && ours != nil && ours.ID != change.Old.ID {
			paths = append(paths, change.Path)
		}
	}
	if paths, err = s.selectByEnding(ctx, onto, paths, crlf); err == nil {
		paths, err = s.selectByEnding(ctx, before, paths, lf)
	}
	if err == nil {
		before, err = s.convert(ctx, before, paths, crlf)
	}
	if err == nil {
		after, err = s.convert(ctx, after, paths, crlf)
	}
	if err != nil {
		return nil, nil, err
	}
	return s.Merge(ctx, before, onto, after)
}

// readTexts passes visit those of paths that are text files in t.
func (s Store) readTexts(ctx context.Context, t *tree.Tree, paths []string, visit func(tree.File, []byte) error) error {
	var list []tree.File
	for _, path := range paths {
		if file := t.File(path); file != nil && file.Mode != tree.Symlink && file.Size <= maxTextSize {
			list = append(list, *file)
		}
	}
	return s.ReadFiles(ctx, list, func(i int, content io.Reader) error {
		text, err := io.ReadAll(content)
		if err != nil || bytes.IndexByte(text, 0) >= 0 {
			return err
		}
		return visit(list[i], text)
	})
}

func withEnding(text, ending []byte) []byte {
	return bytes.ReplaceAll(bytes.ReplaceAll(text, crlf, lf), lf, ending)
}

// selectByEnding returns those of paths whose every line in t has this ending.
func (s Store) selectByEnding(ctx context.Context, t *tree.Tree, paths []string, ending []byte) (selected []string, err error) {
	err = s.readTexts(ctx, t, paths, func(file tree.File, text []byte) error {
		if bytes.Contains(text, ending) && bytes.Equal(text, withEnding(text, ending)) {
			selected = append(selected, file.Path)
		}
		return nil
	})
	return selected, err
}

// convert returns t with this line ending in the files at paths.
func (s Store) convert(ctx context.Context, t *tree.Tree, paths []string, ending []byte) (*tree.Tree, error) {
	writer := pack.NewWriter(s.PackDir())
	defer writer.Close()
	var changes []tree.Change
	err := s.readTexts(ctx, t, paths, func(file tree.File, text []byte) (err error) {
		text = withEnding(text, ending)
		file.Size = int64(len(text))
		file.ID, err = writer.Add(tree.KindBlob, bytes.NewReader(text), file.Size)
		changes = append(changes, tree.Change{Path: file.Path, New: &file})
		return err
	})
	if err != nil || len(changes) == 0 {
		return t, err
	}
	converted := t.With(changes)
	return converted, s.finish(ctx, writer, converted, t)
}
