package snapshot

import (
	"bufio"
	"strings"

	"aether/internal/repo/tree"
)

// A manifest's file is manifestMagic, the boot id and a NUL, the entries, and a checksum of all that.
// An entry is the fields that appendEntry lists, its path and a NUL. Gob is too slow for a large tree.
const (
	// The number changes when the format does, or what secrets.HoldsCredential says of a file.
	manifestMagic = "aether manifest 1\n"
	entrySize     = 8 + stampSize + 4 + 1 + len(tree.ID{})
)

// Write saves the manifest.
func (m *Manifest) Write(path string) error {
	return writeCache(path, func(to *bufio.Writer) {
		_, _ = to.WriteString(manifestMagic + m.Boot + "\x00")
		for i := range m.Entries {
			_, _ = to.Write(appendEntry(to.AvailableBuffer(), &m.Entries[i]))
		}
	})
}

func appendEntry(data []byte, entry *Entry) []byte {
	data = byteOrder.AppendUint64(data, uint64(entry.Size))
	data = appendStamp(data, entry.Stamp)
	data = byteOrder.AppendUint32(data, uint32(entry.Mode))
	var credential byte
	if entry.Credential {
		credential = 1
	}
	data = append(data, credential)
	data = append(data, entry.ID[:]...)
	data = append(data, entry.Path...)
	return append(data, 0)
}

// decodeEntry reverses appendEntry. Fields is the part of fixed size.
func decodeEntry(fields []byte, path string) Entry {
	return Entry{
		File: tree.File{
			Path: path,
			Size: int64(byteOrder.Uint64(fields)),
			Mode: tree.Mode(byteOrder.Uint32(fields[32:])),
			ID:   tree.ID(fields[37:]),
		},
		Stamp:      decodeStamp(fields[8:]),
		Credential: fields[36] == 1,
	}
}

// ReadManifest returns a manifest whose Entries are nil if the file is missing or of no use.
func ReadManifest(path string) *Manifest {
	text, hasMagic := strings.CutPrefix(readCache(path), manifestMagic)
	if !hasMagic {
		return &Manifest{}
	}
	boot, text, terminated := strings.Cut(text, "\x00")
	manifest := &Manifest{Boot: boot, Entries: make([]Entry, 0, len(text)/(entrySize+16))}
	for terminated && len(text) > entrySize {
		var fields [entrySize]byte
		copy(fields[:], text)
		var path string // a part of the text, which spares an allocation for each
		path, text, terminated = strings.Cut(text[entrySize:], "\x00")
		manifest.Entries = append(manifest.Entries, decodeEntry(fields[:], path))
	}
	if !terminated || len(text) > 0 {
		return &Manifest{}
	}
	return manifest
}
