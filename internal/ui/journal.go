package ui

import (
	"log/slog"
	"os"
	"time"

	"aether/internal/store"
)

// Journal is a server's stand-in for Progress. It logs notes; the steps and the output of runs are kept with those.
type Journal struct{ *slog.Logger }

// NewJournal writes JSON lines or, to a terminal, text.
func NewJournal(to *os.File) Journal {
	if IsTerminal(to) {
		return Journal{slog.New(slog.NewTextHandler(to, nil))}
	}
	return Journal{slog.New(slog.NewJSONHandler(to, nil))}
}

// Note logs a warning.
func (j Journal) Note(text string) { j.Warn(text) }

// Transfer logs its end.
func (j Journal) Transfer(title string) (func(done, total int64), func(ok bool, detail string)) {
	return func(int64, int64) {}, func(ok bool, detail string) { j.Info(title, "ok", ok, "detail", detail) }
}

// Step logs nothing.
func (Journal) Step(string) func(bool, string) { return func(bool, string) {} }

// Ended logs nothing.
func (Journal) Ended(string, time.Duration, bool, string) {}

// Parts logs nothing.
func (Journal) Parts([]store.Part) {}

// Output logs nothing.
func (Journal) Output(string) {}
