// Package terminal keeps users' text from steering a terminal.
package terminal

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Printable spells out, as JSON would, whatever could move the cursor, break a line or reorder text.
func Printable(text string) string {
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

// Lines is a writer that passes each line through Printable. A write must hold whole lines.
type Lines struct{ To io.Writer }

func (l Lines) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	if _, err := io.WriteString(l.To, strings.Join(lines, "\n")); err != nil {
		return 0, err
	}
	return len(text), nil
}
