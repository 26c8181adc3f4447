package sandboxtest

import (
	"reflect"
	"slices"
	"testing"

	"aether/sandbox"
)

func TestEveryFieldOfSpecHasACase(t *testing.T) {
	var proven []string
	for _, c := range cases {
		proven = append(proven, c.fields...)
	}
	var fields []string
	for field := range reflect.TypeFor[sandbox.Spec]().Fields() {
		if field.Name != "Limits" {
			fields = append(fields, field.Name)
		}
	}
	for field := range reflect.TypeFor[sandbox.Limits]().Fields() {
		fields = append(fields, "Limits."+field.Name)
	}
	for _, field := range fields {
		if !slices.Contains(proven, field) {
			t.Errorf("no case shows that backends honour Spec.%s", field)
		}
	}
}
