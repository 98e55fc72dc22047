package cli

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/term"
)

// terminalWidth is zero for anything but a terminal.
func terminalWidth(to io.Writer) int {
	if file, isFile := to.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		width, _, _ := term.GetSize(int(file.Fd()))
		return max(width, 80)
	}
	return 0
}

func wantsColour(w io.Writer) bool {
	return terminalWidth(w) > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = "39"
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
	alarm  style = "1;31"
	cheer  style = "1;32"
)

func (s style) on(text string) string { return "\x1b[" + string(s) + "m" + text + "\x1b[0m" }

var colours = map[string]style{
	"Completed": green, "done": green, "ok": green, "closed": green,
	"Running": cyan, "running": cyan,
	"Failed": red, "failed": red, "Blocked": red, "problem": red, "open": red,
	"Suspended": yellow, "Cancelled": yellow, "cancelled": yellow, "Terminated": yellow, "warning": yellow, "probing": yellow, "ramping": yellow,
}

// paint colours a cell that is a state. Every cell gets codes of one length, so that columns still line up.
func (o output) paint(cell string) string {
	if !o.colour {
		return cell
	}
	return cmp.Or(colours[cell], plain).on(cell)
}
