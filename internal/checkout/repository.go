package checkout

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"path"
	"time"

	"aether/internal/files"
	"aether/internal/git"
	"aether/internal/snapshot"
	"aether/internal/tree"
)

// A file's inode and ctime differ under an overlay or in a copy; git must not take that for a change.
const repositoryConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	checkStat = minimal
	trustctime = false
[user]
	name = Aether
	email = aether@localhost
[gc]
	auto = 0
[maintenance]
	auto = false
`

// writeRepository gives the worktree a new git repository whose one commit is t.
func writeRepository(root *files.Folder, t *tree.Tree, entries []snapshot.Entry) error {
	if err := root.RemoveAll(".git"); err != nil {
		return err
	}
	cursor := folderCursor{root: root}
	defer cursor.close()
	if _, err := cursor.enter(".git/hooks/"); err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for _, file := range []struct {
		path    string
		content []byte
	}{
		{".git/HEAD", []byte("ref: refs/heads/main\n")},
		{".git/config", []byte(repositoryConfig)},
		{".git/index", encodeIndex(entries)},
		{".git/info/attributes", []byte(git.RawAttributes)},
		{".git/objects/info/alternates", []byte(objectsPath + "\n")},
		{".git/refs/heads/main", []byte(t.Commit().ID.String() + "\n")},
	} {
		folder, name := path.Split(file.path)
		parent, err := cursor.enter(folder)
		if err == nil {
			err = create(parent, name, tree.Regular, bytes.NewReader(file.content), buffer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// encodeIndex writes version 2 of gitformat-index(5). With each file's size and mtime
// in it, git's first status in the sandbox reads no file.
func encodeIndex(entries []snapshot.Entry) []byte {
	const fixedSize, longestCountedName = 62, 0xfff
	index := make([]byte, 0, 32+(fixedSize+40)*len(entries))
	index = binary.BigEndian.AppendUint32(append(index, "DIRC\x00\x00\x00\x02"...), uint32(len(entries)))
	for _, entry := range entries {
		mtime := time.Unix(0, entry.Stamp.MTime)
		// ctime (two words), mtime (two), device, inode, mode, uid, gid, size
		for _, word := range [10]uint32{2: uint32(mtime.Unix()), 3: uint32(mtime.Nanosecond()), 6: uint32(entry.Mode), 9: uint32(entry.Size)} {
			index = binary.BigEndian.AppendUint32(index, word)
		}
		index = binary.BigEndian.AppendUint16(append(index, entry.ID[:]...), uint16(min(len(entry.Path), longestCountedName)))
		index = append(append(index, entry.Path...), make([]byte, 8-(fixedSize+len(entry.Path))%8)...)
	}
	checksum := sha1.Sum(index)
	return append(index, checksum[:]...)
}
