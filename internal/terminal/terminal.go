// Package terminal keeps users' text from steering a terminal.
package terminal

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Printable spells out, as JSON would, whatever could move the cursor, break a line or reorder text.
func Printable(text string) string {
	if isPlain(text) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			safe.WriteString(`\n`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// isPlain reports that text is all printable ASCII, and so needs no copy.
func isPlain[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Lines is a writer that passes each line through Printable. A write must hold whole lines.
type Lines struct{ To io.Writer }

func (l Lines) Write(text []byte) (int, error) {
	if isPlain(bytes.TrimSuffix(text, []byte("\n"))) {
		return l.To.Write(text)
	}
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	if _, err := io.WriteString(l.To, strings.Join(lines, "\n")); err != nil {
		return 0, err
	}
	return len(text), nil
}
