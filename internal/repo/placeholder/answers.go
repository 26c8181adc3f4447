package placeholder

import (
	"os"
	"path/filepath"
	"slices"

	"aether/internal/files"
	"aether/internal/repo/tree"
)

// answers is a file that says of objects whether they passed a test. Each answer is an id and then a letter.
// What is missing or damaged only has to be found out again.
type answers struct {
	path string
	// inUse is about how many of them still matter.
	inUse int
}

const (
	answerSize = len(tree.ID{}) + 1
	yes        = 'y'
	no         = 'n'
)

func (m *Masker) answers(name string, inUse int) answers {
	return answers{filepath.Join(m.dir, name), inUse}
}

// lookUp returns the answers that there are for some objects.
func (a answers) lookUp(ids []tree.ID) map[tree.ID]bool {
	if len(ids) == 0 {
		return nil
	}
	data, _ := os.ReadFile(a.path)
	if len(data) == 0 {
		return nil
	}
	wanted := make(map[tree.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	known := make(map[tree.ID]bool, len(ids))
	for record := range slices.Chunk(data, answerSize) {
		letter := record[len(record)-1]
		if len(record) == answerSize && (letter == yes || letter == no) && wanted[tree.ID(record)] {
			known[tree.ID(record)] = letter == yes
		}
	}
	return known
}

// add appends new answers. A file that is damaged, or has far more than are in use, starts again with these
// and the known ones.
func (a answers) add(learnt, known map[tree.ID]bool) {
	const spare = 20_000
	if len(learnt) == 0 {
		return
	}
	info, err := os.Stat(a.path)
	if err != nil || info.Size()%int64(answerSize) != 0 || info.Size() > int64(answerSize*(2*a.inUse+spare)) {
		_ = files.ReplaceBytes(a.path, false, append(encode(known), encode(learnt)...))
		return
	}
	if file, err := os.OpenFile(a.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.Write(encode(learnt))
		_ = file.Close()
	}
}

func encode(all map[tree.ID]bool) []byte {
	data := make([]byte, 0, len(all)*answerSize)
	for id, passed := range all {
		letter := byte(no)
		if passed {
			letter = yes
		}
		data = append(append(data, id[:]...), letter)
	}
	return data
}
