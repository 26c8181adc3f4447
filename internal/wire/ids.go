package wire

import (
	"fmt"
	"os"
	"path/filepath"
)

// MapIDs maps one user and one group, each to itself, in the new user namespace of a process: its pid, or "self".
// Only root can let that namespace set its groups.
func MapIDs(process string, uid, gid int, maySetGroups bool) error {
	setGroups := "deny"
	if maySetGroups {
		setGroups = "allow"
	}
	for _, setting := range [][2]string{
		{"setgroups", setGroups},
		{"uid_map", fmt.Sprintf("%d %d 1", uid, uid)},
		{"gid_map", fmt.Sprintf("%d %d 1", gid, gid)},
	} {
		if err := os.WriteFile(filepath.Join("/proc", process, setting[0]), []byte(setting[1]), 0); err != nil {
			return err
		}
	}
	return nil
}
