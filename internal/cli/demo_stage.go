package cli

import (
	"fmt"
	"io"

	"github.com/durajet/durajet/pkg/events"
)

// stage is where the demo tells its story.
type stage struct {
	w      io.Writer
	colour bool
}

func newStage(w io.Writer) stage { return stage{w, wantsColour(w)} }

func (s stage) paint(look style, text string) string {
	if !s.colour {
		return printable(text)
	}
	return look.on(printable(text))
}

// say prints a paragraph: a headline and the lines beneath it.
func (s stage) say(look style, headline string, lines ...string) {
	fmt.Fprintf(s.w, "\n%s\n", s.paint(look, headline))
	for _, line := range lines {
		fmt.Fprintf(s.w, "  %s\n", printable(line))
	}
}

func (s stage) gap() { fmt.Fprintln(s.w) }

func (s stage) show(e *events.Event, history []*events.Event) {
	look := plain
	switch e.Type {
	case events.TaskFailed, events.ExecutionFailed:
		look = red
	case events.TaskCompleted, events.ExecutionCompleted:
		look = green
	case events.TimerCreated, events.TimerFired, events.TimerCancelled:
		look = yellow
	case events.ExecutionStarted, events.EventRaised:
		look = cyan
	}
	when := fmt.Sprintf("%4d %5.2fs", e.Position, e.Time.Sub(history[0].Time).Seconds())
	fmt.Fprintf(s.w, "%s  %s  %s\n", s.paint(faint, when), s.paint(look, fmt.Sprintf("%-18s", e.Type.Short())), printable(detail(e, history)))
}
