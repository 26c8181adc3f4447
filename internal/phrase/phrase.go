// Package phrase words counts and lists for messages.
package phrase

import (
	"fmt"
	"strings"
)

// Count returns "1 file" or "2 files".
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Few names the first few of a list, and counts the rest.
func Few(list []string) string { return FewOf(list, len(list)) }

// FewOf is Few for the start of a list that has total items.
func FewOf(start []string, total int) string {
	const shown = 4
	if total <= shown+1 || len(start) < shown {
		return strings.Join(start, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(start[:shown], ", "), total-shown)
}
