package sim

import (
	"fmt"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/events"
)

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.4f  %s\n", w.elapsed.Seconds(), fmt.Sprintf(format, args...))
	}
}

func describe(m *mail.Message) string {
	text := fmt.Sprintf("to %s: %s %s%s", m.Instance, m.Type.Short(), m.Run, describeData(m.Data))
	return text + field("timer", m.Timer) + field("reuse", m.Reuse != nil) + field("reply", m.Reply != "") + field("intake", m.Intake)
}

var letterKinds = map[instance.Kind]string{instance.Asked: "query", instance.Wake: "wake", instance.HoldIsUp: "hold is up", instance.Expiry: "expiry"}

func describeLetters(letters []*instance.Letter) string {
	texts := make([]string, len(letters))
	for k, l := range letters {
		switch {
		case l.Inbox != 0:
			texts[k] = fmt.Sprint("inbox ", l.Inbox)
		case l.Message != nil:
			texts[k] = l.Type.Short() + " " + events.ID(l.Run, l.Data.Ref)
		case l.Claim != nil:
			texts[k] = "claim " + l.Claim.Task + field("renewal", l.Claim.Running)
		default:
			texts[k] = letterKinds[l.Kind]
		}
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func describeEvents(turn []*events.Event) (text string) {
	for _, e := range turn {
		text += fmt.Sprintf("\n%16s%s %s%s", "", e.ID(), e.Type.Short(), describeData(e.Data))
	}
	return text
}

func describeData(d events.Data) string {
	text := field("name", d.Name) + field("ref", d.Ref) + field("call", d.Call) + field("child", d.Child) + field("local", d.Local) +
		field("detached", d.Detached) + field("rewound", d.Rewound) + field("reason", d.Reason) + field("key", d.Key) +
		field("input", events.Clip(string(d.Input), 160)) + field("output", events.Clip(string(d.Output), 160))
	if !d.FireAt.IsZero() {
		text += field("at", d.FireAt.Sub(dawn).Round(100*time.Microsecond))
	}
	if d.Failure != nil {
		text += field("failure", d.Failure.Message)
	}
	if d.Block != nil {
		text += field("block", d.Block.String())
	}
	return text
}

func field[T comparable](name string, value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, value)
}
