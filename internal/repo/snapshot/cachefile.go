package snapshot

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"strings"

	"aether/internal/files"
)

var byteOrder = binary.LittleEndian

// writeCache saves a cache, followed by its checksum. It is not synced: a damaged one is noticed, and only costs time.
// Write need not look at errors, as a bufio.Writer keeps the first.
func writeCache(path string, write func(*bufio.Writer)) error {
	return files.Replace(path, false, func(to io.Writer) error {
		sum := crc32.NewIEEE()
		buffered := bufio.NewWriterSize(io.MultiWriter(to, sum), 128<<10)
		write(buffered)
		if err := buffered.Flush(); err != nil {
			return err
		}
		return binary.Write(to, byteOrder, sum.Sum32())
	})
}

// readCache returns what writeCache has saved, or "" if that is missing or damaged.
func readCache(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < crc32.Size {
		return ""
	}
	var text strings.Builder
	text.Grow(int(info.Size()))
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(io.MultiWriter(&text, sum), file, info.Size()-crc32.Size); err != nil {
		return ""
	}
	var stated uint32
	if binary.Read(file, byteOrder, &stated) != nil || stated != sum.Sum32() {
		return ""
	}
	return text.String()
}

const stampSize = 3 * 8

func appendStamp(data []byte, stamp Stamp) []byte {
	data = byteOrder.AppendUint64(data, uint64(stamp.MTime))
	data = byteOrder.AppendUint64(data, uint64(stamp.CTime))
	return byteOrder.AppendUint64(data, stamp.Inode)
}

func decodeStamp(data []byte) Stamp {
	return Stamp{
		MTime: int64(byteOrder.Uint64(data)),
		CTime: int64(byteOrder.Uint64(data[8:])),
		Inode: byteOrder.Uint64(data[16:]),
	}
}
