package cli

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"github.com/durajet/durajet/pkg/events"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = "0"
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
	alarm  style = "1;31"
	cheer  style = "1;32"
)

// stage is where the demo tells its story.
type stage struct {
	w      io.Writer
	colour bool
}

func newStage(w io.Writer) stage {
	file, isFile := w.(*os.File)
	return stage{w, isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s stage) paint(look style, text string) string {
	if !s.colour {
		return printable(text)
	}
	return "\x1b[" + string(look) + "m" + printable(text) + "\x1b[0m"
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
