package placeholder

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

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
	return m.filter(ctx, from, source+"-"+secrets.Version(), list, func(content io.Reader, size int64) (bool, error) {
		values, err := secrets.ValuesIn(content, size)
		return len(values) > 0, err
	})
}

// Holding returns the files that hold a value, whatever that looks like.
func (m *Masker) Holding(ctx context.Context, from Reader, list []tree.File, value string) ([]tree.File, error) {
	watch := secrets.NewWatch(secrets.Values{value})
	return m.filter(ctx, from, "value-"+m.Hash(value), list, func(content io.Reader, _ int64) (bool, error) {
		return watch.Sees(content)
	})
}

// filter returns the files that pass a test. It keeps the answers under a name, and so reads no content twice.
func (m *Masker) filter(
	ctx context.Context, from Reader, name string, list []tree.File, test func(io.Reader, int64) (bool, error),
) ([]tree.File, error) {
	path := filepath.Join(m.dir, name)
	known := readAnswers(path)
	var unknown, suspects []tree.File
	isUnknown := map[tree.ID]bool{}
	for _, file := range list {
		passes, ok := known[file.ID]
		if !ok && !isUnknown[file.ID] {
			isUnknown[file.ID] = true
			unknown = append(unknown, file)
		}
		if passes || !ok {
			suspects = append(suspects, file)
		}
	}
	if len(unknown) > 0 {
		results, err := testAll(ctx, from, unknown, test)
		if err != nil {
			return nil, err
		}
		for i, file := range unknown {
			known[file.ID] = results[i]
		}
		known.trim(list)
		_ = known.write(path) // without it, the next run reads the files again
	}
	return slices.DeleteFunc(suspects, func(file tree.File) bool { return !known[file.ID] }), nil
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

// answers says of each blob whether it passed a test. In a file, each is an id and then a letter.
type answers map[tree.ID]bool

const (
	answerSize = len(tree.ID{}) + 1
	yes        = 'y'
	no         = 'n'
)

// readAnswers skips what is missing or damaged.
func readAnswers(path string) answers {
	data, _ := os.ReadFile(path)
	known := make(answers, len(data)/answerSize)
	for record := range slices.Chunk(data, answerSize) {
		letter := record[len(record)-1]
		if len(record) == answerSize && (letter == yes || letter == no) {
			known[tree.ID(record)] = letter == yes
		}
	}
	return known
}

// trim forgets all but the files in use, once the others far outnumber them.
func (a answers) trim(inUse []tree.File) {
	const spare = 20_000
	if len(a) <= 2*len(inUse)+spare {
		return
	}
	keep := make(map[tree.ID]bool, len(inUse))
	for _, file := range inUse {
		keep[file.ID] = true
	}
	maps.DeleteFunc(a, func(id tree.ID, _ bool) bool { return !keep[id] })
}

func (a answers) write(path string) error {
	data := make([]byte, 0, len(a)*answerSize)
	for id, passed := range a {
		letter := byte(no)
		if passed {
			letter = yes
		}
		data = append(append(data, id[:]...), letter)
	}
	return files.Replace(path, false, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}
