package run

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"aether/internal/lazy"
	"aether/internal/phrase"
)

// ReceiptTrailer ends the message of a commit that apply makes. Its value is what `aether receipt show` takes.
const ReceiptTrailer = "Aether-Receipt"

const (
	messageWidth    = 72
	maxMessageLines = 200
)

var (
	trailerLine = lazy.Regexp(`^[A-Za-z][A-Za-z0-9-]*: \S`)
	escapeCode  = lazy.Regexp(`\x1b\[[0-9;?]*[ -/]*[@-~]`)
	// An opening that says nothing of the change.
	filler = lazy.Regexp(`(?i)^(?:(?:all )?done|ok(?:ay)?|perfect|great|excellent|sure|success|summary(?: of changes)?|` +
		`changes(?: made)?|what (?:i )?changed|here(?:'s| is) (?:a summary[^.:]*|what i (?:did|changed)))` +
		`(?:[.!:,]+(?:\s+|$)|\s+[—–-]\s+|$)`)
	firstPerson = lazy.Regexp(`^I(?:['’]ve| have)? (?:now |successfully )?([a-z]+ed|made|wrote|written|built|split)\b`)
	sentenceEnd = lazy.Regexp(`[^.\s]{2}([.!?:])(?:\s+[^a-z\s]|$)`)
	lineMarker  = lazy.Regexp(`^(?:#+|[-*+>]|\d+[.)])\s+`)
	// Git and its mail tools end a message at such a line.
	divider = lazy.Regexp(`^(?:-{3,}(?:\s.*)?|diff -.*|Index: .*)$`)
)

// Story is what a commit's usual message is made from.
type Story struct {
	Steps []*Run // those whose work the commit has, the oldest first
	// IsPart says that it has only some of that work. Dropped has the paths that were taken out of the change.
	IsPart  bool
	Dropped []string
}

// CommitMessage returns the message for a commit of the run's change: the given one, or else the usual one.
func (r *Run) CommitMessage(given string, story Story) string {
	given = strings.Join(cleanLines(given), "\n")
	message := given
	if message == "" {
		message = r.UsualMessage(story)
	}
	isByAPerson := given != "" || r.Kind == KindRevision // an agent's last lines must not become trailers
	if isByAPerson && endsInTrailers(message) {
		return message + "\n" + ReceiptTrailer + ": " + r.ID + "\n"
	}
	return message + "\n\n" + ReceiptTrailer + ": " + r.ID + "\n"
}

// UsualMessage returns the message that is made from a story, without the receipt's trailer.
// The first step gives the subject.
func (r *Run) UsualMessage(story Story) string {
	var accounts []string
	for i, step := range story.Steps {
		account := step.account()
		if i == 0 && account == "" {
			account = r.accountOfFiles()
		}
		if account != "" && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	message := cmp.Or(strings.Join(accounts, "\n\n"), "Apply run "+r.ID)
	if story.IsPart || len(story.Dropped) > 0 {
		return asPart(message, story.Dropped)
	}
	return message
}

// RevisionMessage returns one message for all the commits of a revision, given theirs and what is dropped from it.
func RevisionMessage(revision string, messages, dropped []string) string {
	if len(messages) == 0 {
		return ""
	}
	lines := safeLines(messages[0])
	if len(messages) > 1 {
		lines = []string{"Apply " + revision, ""}
		for _, message := range messages {
			subject, _, _ := strings.Cut(message, "\n")
			lines = append(lines, safeLines("- "+subject)...)
		}
	}
	message := strings.Join(firstLines(lines), "\n")
	if len(dropped) > 0 {
		return asPart(message, dropped)
	}
	return message
}

// firstLines returns as many whole lines as a message has room for, and then one that counts the rest.
func firstLines(lines []string) []string {
	const mostBytes = 16 << 10
	size := 0
	for i, line := range lines {
		if size += len(line); i == maxMessageLines || size > mostBytes {
			return append(lines[:i], "(and "+phrase.Count(len(lines)-i, "more line")+")")
		}
	}
	return lines
}

// asPart turns the message for all of some work into one that claims only a part of it.
func asPart(whole string, dropped []string) string {
	first, body, _ := strings.Cut(whole, "\n")
	note := "This commit has only a part of the work that it describes."
	if len(dropped) > 0 {
		note += " It leaves out " + strings.ReplaceAll(phrase.Few(dropped), "\n", " ") + "."
	}
	subject, cut := splitSubject("Part of: " + first)
	if cut != "" {
		body = "\n" + first + "\n" + body
	}
	lines := slices.Concat([]string{subject, ""}, wrapProse([]string{note}), []string{body})
	return strings.Join(cleanLines(strings.Join(lines, "\n")), "\n")
}

// account words the run's own work as a commit's message, from what its agent said or else from its subject.
func (r *Run) account() string {
	said, task := r.Agent.Message, r.Subject
	switch r.Kind {
	case KindCommand:
		task = "Run " + task
		if strings.Contains(task, "\n") || utf8.RuneCountInString(task) > messageWidth {
			task = "" // a script says less than the diff does
		}
	case KindPatch, KindRevision:
		task = "Apply " + task
	}
	if r.Subject == Encrypted {
		task = ""
	}
	if said == Encrypted {
		said = ""
	}
	if r.Kind == KindRevision { // it is a commit's message already
		return cmp.Or(said, messageFrom(task))
	}
	return cmp.Or(messageFrom(said), messageFrom(task))
}

// accountOfFiles is for work that nothing describes. It names the changed files, or is "" if there are none.
func (r *Run) accountOfFiles() string {
	if len(r.Files) == 0 {
		return ""
	}
	var paths []string
	for _, file := range r.Files {
		paths = append(paths, file.Path)
	}
	return messageFrom("Change " + phrase.Few(paths))
}

func endsInTrailers(message string) bool {
	i := strings.LastIndex(message, "\n\n")
	isProse := func(line string) bool { return !trailerLine().MatchString(line) }
	return i >= 0 && !slices.ContainsFunc(strings.Split(message[i+2:], "\n"), isProse)
}

// cleanLines splits a text into lines that cannot steer a terminal, without spare blank lines or spaces at their ends.
func cleanLines(text string) (lines []string) {
	text = strings.Map(func(c rune) rune {
		if c != '\n' && c != '\t' && (unicode.In(c, unicode.Cc, unicode.Bidi_Control) || c == '\ufeff') {
			return -1
		}
		return c
	}, escapeCode().ReplaceAllString(text, ""))
	wasBlank := false
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		if line != "" || !wasBlank {
			lines = append(lines, line)
		}
		wasBlank = line == ""
	}
	return lines
}

// safeLines is cleanLines for another's text. It leaves out what would pass for a receipt, or end the message.
func safeLines(text string) []string {
	return slices.DeleteFunc(cleanLines(text), func(line string) bool {
		isForged := strings.HasPrefix(strings.ToLower(line), strings.ToLower(ReceiptTrailer))
		return isForged || divider().MatchString(line)
	})
}

// messageFrom makes a subject of a text's first sentence that says something, and a body of the rest.
// It returns "" if there is no such sentence.
func messageFrom(text string) string {
	lines := safeLines(text)
	for i, line := range lines {
		if strings.HasPrefix(line, "```") {
			break
		}
		if line = opening(line); line == "" {
			continue
		}
		subject, rest := splitSubject(line)
		body := append([]string{rest}, lines[i+1:]...)
		body = wrapProse(body[:min(len(body), maxMessageLines)])
		return strings.Join(cleanLines(subject+"\n\n"+strings.Join(body, "\n")), "\n")
	}
	return ""
}

// opening returns a line without its Markdown, and without any filler at its start.
func opening(line string) string {
	line = lineMarker().ReplaceAllString(strings.TrimSpace(line), "")
	line = strings.Join(strings.Fields(strings.ReplaceAll(line, "**", "")), " ")
	for filler().MatchString(line) {
		line = filler().ReplaceAllString(line, "")
	}
	if !strings.ContainsFunc(line, unicode.IsLetter) {
		return ""
	}
	if match := firstPerson().FindStringSubmatchIndex(line); match != nil {
		verb := line[match[2]:]
		return strings.ToUpper(verb[:1]) + verb[1:]
	}
	return line
}

// splitSubject returns a line's first sentence, and what the body needs of that line: all of it, if the sentence is cut.
func splitSubject(line string) (subject, rest string) {
	subject = line
	for _, match := range sentenceEnd().FindAllStringSubmatchIndex(line, -1) {
		end := match[2]
		if line[end] != ':' || end == len(line)-1 { // as in "fix: Handle it", a colon ends only a line
			subject = line[:end]
			rest = strings.TrimSpace(line[end+1:])
			break
		}
	}
	if utf8.RuneCountInString(subject) <= messageWidth {
		return subject, rest
	}
	subject = string([]rune(subject)[:messageWidth-1])
	if space := strings.LastIndexByte(subject, ' '); space > messageWidth/2 {
		subject = subject[:space]
	}
	return strings.TrimRight(subject, ",;: ") + "…", line
}

// wrapProse breaks long lines at spaces. It leaves code and tables alone.
func wrapProse(lines []string) (wrapped []string) {
	inCode := false
	for _, line := range lines {
		if strings.HasPrefix(line, "```") {
			inCode = !inCode
		}
		if inCode || strings.IndexAny(line, " \t|") == 0 || utf8.RuneCountInString(line) <= messageWidth {
			wrapped = append(wrapped, line)
			continue
		}
		indent := strings.Repeat(" ", len(lineMarker().FindString(line)))
		words := strings.Fields(line)
		current := words[0]
		for _, word := range words[1:] {
			if utf8.RuneCountInString(current+" "+word) > messageWidth {
				wrapped = append(wrapped, current)
				current = indent + word
			} else {
				current += " " + word
			}
		}
		wrapped = append(wrapped, current)
	}
	return wrapped
}
