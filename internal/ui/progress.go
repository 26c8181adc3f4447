package ui

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	spinner       = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
	frameInterval = 100 * time.Millisecond
	titleWidth    = 22
)

// Progress shows an operation's steps: live on a terminal, and as plain lines anywhere else.
type Progress struct {
	to    *os.File
	style Style
	// Quiet keeps to notes, for a command whose streams belong to something else.
	Quiet bool

	mutex   sync.Mutex
	title   string // of the step under way
	since   time.Time
	showing bool // the live line is on the screen
}

// NewProgress returns a Progress that writes to a file.
func NewProgress(to *os.File) *Progress { return &Progress{to: to, style: StyleFor(to)} }

// Step shows a step until the function that it returns is called.
func (p *Progress) Step(title string) (end func(ok bool, detail string)) {
	if p.Quiet {
		return func(bool, string) {}
	}
	title, since, ended := Line(title), time.Now(), make(chan struct{})
	p.mutex.Lock()
	p.title, p.since = title, since
	p.mutex.Unlock()
	if p.style {
		go p.animate(ended)
	}
	return func(ok bool, detail string) {
		close(ended)
		p.mutex.Lock()
		p.title = ""
		p.mutex.Unlock()
		took := p.style.Paint(Faint, fmt.Sprintf("%6s", elapsed(time.Since(since))))
		p.print(strings.TrimRight(fmt.Sprintf("%s %s %s  %s", p.style.mark(ok), pad(title, titleWidth), took, Line(detail)), " ") + "\n")
	}
}

func (p *Progress) animate(ended <-chan struct{}) {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
			p.print("")
		}
	}
}

// Output shows whole lines of the agent's output.
func (p *Progress) Output(text string) { p.print(p.style.Quote(text)) }

// Quote sets off lines that a sandbox or a stranger wrote, so that they cannot pass for aether's own.
func (s Style) Quote(text string) string {
	var quoted strings.Builder
	for line := range strings.Lines(Output(text)) {
		quoted.WriteString(s.gutter() + strings.TrimSuffix(line, "\n") + "\n")
	}
	return quoted.String()
}

func (s Style) gutter() string {
	if s {
		return s.Paint(Faint, "  │ ")
	}
	return "  | "
}

// Note shows a line of aether's own.
func (p *Progress) Note(text string) {
	p.print(p.style.Paint(Yellow, "aether:") + " " + Line(text) + "\n")
}

// print writes lines above the live one, and draws that anew.
func (p *Progress) print(lines string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.showing {
		lines = "\r\x1b[K" + lines
	}
	if p.showing = bool(p.style) && p.title != ""; p.showing {
		lines += p.liveLine()
	}
	_, _ = p.to.WriteString(lines) // a run goes on without its audience
}

// liveLine stays narrower than the screen, since a line that wraps cannot be redrawn.
func (p *Progress) liveLine() string {
	width, _, err := term.GetSize(int(p.to.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	took, frames := time.Since(p.since), []rune(spinner)
	frame := string(frames[int(took/frameInterval)%len(frames)])
	return p.style.Paint(Cyan, frame) + " " + shorten(fmt.Sprintf("%s %6s", pad(p.title, titleWidth), elapsed(took)), max(width-5, 1))
}
