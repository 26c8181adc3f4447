package detect

import (
	"fmt"
	"strings"
	"testing"

	"aether/internal/tree"
)

func TestChecks(t *testing.T) {
	for paths, want := range map[string]string{
		"go.mod a.go d/a_test.go": "test[] ",
		"a_test.go":               "",
		"go.mod a.go testdata/a_test.go vendor/x/a_test.go _old/a_test.go": "",
		"go.mod sub/go.mod sub/a_test.go":                                  "test:sub[] ",
		"go.mod a_test.go sub/go.mod sub/d/a_test.go testdata/m/go.mod":    "test[] test:sub[] ",
		"go.mod a_test.go sub/go.mod sub/a.go":                             "test[] test:sub[sub] ",
	} {
		var files []tree.File
		for path := range strings.FieldsSeq(paths) {
			files = append(files, tree.File{Path: path, Mode: tree.Regular})
		}
		got := ""
		for _, check := range Checks(tree.New(files)) {
			got += fmt.Sprint(check.Name, check.Paths, " ")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", paths, got, want)
		}
	}
}
