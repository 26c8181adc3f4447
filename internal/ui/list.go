package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"aether/images"
	"aether/internal/store"
)

// List writes runs as a table. With repositories, it says whose each one is.
func List(to io.Writer, style Style, runs []*store.Run, repositories bool) error {
	const statusWidth, ageWidth, subjectWidth = 12, 18, 60
	var table strings.Builder
	row := func(id, status, files, age, subject string) {
		fmt.Fprintf(&table, "%s  %s  %5s  %s  %s\n", pad(id, 6), status, files, pad(age, ageWidth), subject)
	}
	row("RUN", pad("STATUS", statusWidth), "FILES", "STARTED", "WHAT")
	for _, run := range runs {
		subject := run.Subject
		if run.Agent.Name != "" {
			subject = run.Agent.Name + ": " + subject
		} else if run.Kind != store.KindCommand {
			subject = "verify " + subject
		}
		if subject = shorten(Line(subject), subjectWidth); repositories {
			subject = style.Paint(Faint, Line(run.Repository)+": ") + subject
		}
		row(run.ID, style.status(run.Status, pad(string(run.Status), statusWidth)), fmt.Sprint(len(run.Files)), age(run.StartedAt), subject)
	}
	_, err := io.WriteString(to, table.String())
	return err
}

// Images writes OCI images as a table.
func Images(to io.Writer, all []images.Info) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tID\tSIZE\tFROM\tADDED")
	for _, image := range all {
		fmt.Fprintf(table, "%s\t%.12s\t%s\t%s\t%s\n", cmp.Or(Line(image.Name), "(none)"), strings.TrimPrefix(image.ID, "sha256:"), size(image.Size), image.Origin, age(image.Added))
	}
	return table.Flush()
}

// Logs writes a run's logs under a heading each.
type Logs struct {
	To    io.Writer
	Style Style
}

// Begin starts a step's log.
func (l Logs) Begin(step string) error {
	_, err := fmt.Fprintln(l.To, l.Style.Paint(Bold, "==> "+Line(step)))
	return err
}

// Line writes more of the log.
func (l Logs) Line(text string) error {
	_, err := io.WriteString(l.To, Output(text))
	return err
}
