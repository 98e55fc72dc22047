package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/durajet/durajet/internal/timeline"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	labelWidth = 28
	// besideBars is the room that the other columns take.
	besideBars = 72
)

func timelineCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "timeline <instance>",
		Short: "Draw an instance's activities, attempts, timers and events against time",
		Args:  argumentsAsInUse,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withHub(cmd, func(ctx context.Context, c *client.Client, out output) error {
				history, err := readHistory(ctx, c, out, args[0])
				if err != nil {
					return err
				} else if len(history) == 0 {
					return out.result(history)
				}
				rows := timeline.Rows(history)
				return out.result(rows, draw(rows, history, min(max(terminalWidth(out.stdout)-besideBars, 30), 100))...)
			})
		},
	}
}

// axis lays a stretch of time over the columns of a bar.
type axis struct {
	from, to time.Time
	width    int
}

func draw(rows []*timeline.Row, history []*events.Event, width int) [][]string {
	a := axis{history[0].Time, history[len(history)-1].Time, width}
	if now := time.Now(); now.After(a.to) && slices.ContainsFunc(rows, func(r *timeline.Row) bool { return r.State == timeline.Open }) {
		a.to = now
	}
	table := [][]string{{"", "", fmt.Sprintf("0%*s", width-1, spanText(a.to.Sub(a.from))), "", ""}}
	for _, row := range rows {
		state := string(row.State)
		if row.Void() {
			state = "void"
		} else if row.State == timeline.Open && row.Last().Kind.IsHold() {
			state = string(row.Last().Kind)
		} else if row.State == timeline.Open {
			state = "running"
		}
		table = append(table, []string{string(row.Kind), events.Clip(row.Name, labelWidth), a.bar(row), state, remark(row, a.to)})
	}
	return table
}

func (a axis) column(t time.Time) int {
	share := float64(t.Sub(a.from)) / float64(max(a.to.Sub(a.from), 1))
	return min(max(int(share*float64(a.width)), 0), a.width-1)
}

// bar draws waits first, so that the briefest attempt still shows.
func (a axis) bar(row *timeline.Row) string {
	cells := []rune(strings.Repeat(" ", a.width))
	for _, waits := range []bool{true, false} {
		for _, span := range row.Spans {
			if glyph, isWait := glyphOf(span); isWait == waits {
				for column := a.column(span.Start); column <= a.column(cmp.Or(span.End, a.to)); column++ {
					cells[column] = glyph
				}
			}
		}
	}
	return string(cells)
}

func glyphOf(span *timeline.Span) (glyph rune, isWait bool) {
	switch {
	case span.Kind != timeline.Activity && span.Kind != timeline.Child && span.End.Equal(span.Start):
		return '◆', false
	case span.Kind != timeline.Activity && span.Kind != timeline.Child:
		return '·', true
	case span.State == timeline.Failed:
		return '░', false
	default:
		return '█', false
	}
}

func remark(row *timeline.Row, now time.Time) string {
	var parts []string
	if took := cmp.Or(row.Last().End, now).Sub(row.Spans[0].Start); took > 0 {
		parts = append(parts, spanText(took))
	}
	if row.Attempts > 1 {
		parts = append(parts, fmt.Sprint(row.Attempts, " attempts"))
	}
	if last := row.Last(); last.State == timeline.Open && !last.Due.IsZero() {
		parts = append(parts, "due in "+spanText(last.Due.Sub(now).Round(time.Second)))
	}
	parts = append(parts, row.Child, events.Clip(row.Note, cellWidth/2))
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
