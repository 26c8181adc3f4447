package config

import (
	"fmt"
	"strings"
)

// unknownKey is the error for a key that is none of its table's: a mistyped one, or one that belongs elsewhere.
func unknownKey(entry value, known []string) error {
	err := entry.errorf("unknown key; the nearest known one is %q", Nearest(entry.name(), known))
	if home := homeOf(entry.name()); home != "" && Near(entry.name(), known) == "" {
		err = entry.errorf("unknown key here; it belongs %s", home)
	}
	return err.Hint("the keys here are %s", strings.Join(known, ", "))
}

// homeOf says where in the settings files a key may stand, or returns "" if it is no setting's and no table's.
func homeOf(key string) string {
	for _, setting := range settings {
		if table, name, isInTable := strings.Cut(setting.key, "."); isInTable && name == key {
			return fmt.Sprintf("in the [%s] table of %s", table, filesFor(true, !setting.userOnly))
		}
	}
	var file File
	_, isUsers := file.userKeys(source{})[key]
	_, isRepositorys := file.repositoryKeys(source{})[key]
	if !isUsers && !isRepositorys {
		return ""
	}
	return "at the top level of " + filesFor(isUsers, isRepositorys)
}

func filesFor(user, repository bool) string {
	switch {
	case user && repository:
		return FileName + " or config.toml"
	case user:
		return "config.toml"
	}
	return FileName
}
