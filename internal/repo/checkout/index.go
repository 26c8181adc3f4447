package checkout

import (
	"bufio"
	"crypto/sha1"
	"encoding/binary"
	"io"
	"time"

	"aether/internal/repo/snapshot"
)

// writeIndex writes version 2 of gitformat-index(5). With each file's size and mtime
// in it, git's first status in the sandbox reads no file.
func writeIndex(to io.Writer, entries []snapshot.Entry) error {
	sum := sha1.New()
	// A bufio.Writer keeps its first error for Flush.
	buffered := bufio.NewWriterSize(io.MultiWriter(to, sum), 64<<10)
	_, _ = buffered.Write(binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(entries))))
	for i := range entries {
		_, _ = buffered.Write(appendIndexEntry(buffered.AvailableBuffer(), &entries[i]))
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}

func appendIndexEntry(index []byte, entry *snapshot.Entry) []byte {
	const (
		fixedSize          = 62
		longestCountedName = 0xfff
	)
	mtime := time.Unix(0, entry.Stamp.MTime)
	// ctime (two words), mtime (two), device, inode, mode, uid, gid, size
	words := [10]uint32{
		2: uint32(mtime.Unix()),
		3: uint32(mtime.Nanosecond()),
		6: uint32(entry.Mode),
		9: uint32(entry.Size),
	}
	for _, word := range words {
		index = binary.BigEndian.AppendUint32(index, word)
	}
	index = append(index, entry.ID[:]...)
	index = binary.BigEndian.AppendUint16(index, uint16(min(len(entry.Path), longestCountedName)))
	index = append(index, entry.Path...)
	padding := 8 - (fixedSize+len(entry.Path))%8
	return append(index, make([]byte, padding)...)
}
