package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/terminal"
	"github.com/durajet/durajet/pkg/events"
)

// output is the one way to the terminal for users' text. Results go to stdout, and all else to stderr.
type output struct {
	stdout, stderr io.Writer
	json, colour   bool
}

func outputOf(cmd *cobra.Command) output {
	return output{cmd.OutOrStdout(), cmd.ErrOrStderr(), cmd.Flag("json").Value.String() == "true", wantsColour(cmd.OutOrStdout())}
}

func (o output) note(text string) { fmt.Fprintln(o.stderr, printable(text)) }

// result prints value as one line of JSON, or else rows as a table.
func (o output) result(value any, rows ...[]string) error {
	if o.json {
		return o.printJSON(value)
	}
	table := tabwriter.NewWriter(o.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = o.paint(printable(cell))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// table is result for a list. With no rows but the heading, people are told so in words.
func (o output) table(value any, none string, rows [][]string) error {
	if len(rows) == 1 && !o.json {
		o.note(none)
		return nil
	}
	return o.result(value, rows...)
}

func (o output) printJSON(value any) error {
	// JSON leaves DEL and the C1 controls as they are. They can only be inside strings, where an escape means the same.
	encoder := json.NewEncoder(terminal.Lines{To: o.stdout})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printable(text string) string { return terminal.Printable(text) }

// How much of a text is shown to people, in bytes. --json shows all.
const (
	cellWidth  = 160
	fieldWidth = 4 << 10
)

func payloadText(payload json.RawMessage, width int) string {
	var compact bytes.Buffer
	if len(payload) > events.MaxInline || json.Compact(&compact, payload) != nil {
		return events.Clip(string(payload[:min(len(payload), 2*width)]), width)
	}
	return events.Clip(compact.String(), width)
}

func timeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z07:00")
}

// fields is a table of labels and values.
type fields [][]string

// add leaves out empty lines, and with them a label that has no other.
func (f *fields) add(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			*f, label = append(*f, []string{label, line}), ""
		}
	}
}
