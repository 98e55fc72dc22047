package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	// maxPhrases is how many things a sentence names.
	maxPhrases = 3
	maxQuote   = events.MaxInstanceID
	maxBlock   = 1 << 10
)

// why says in one sentence why a run that has not ended stands still. The sentence can follow "It is".
func (s *State) why(groups [][]*command) string {
	switch s.Phase() {
	case events.Suspended:
		if s.Suspended.Reason == "" {
			return fmt.Sprintf("Suspended since %s, until it is resumed.", instant(s.Suspended.Time))
		}
		return fmt.Sprintf("Suspended since %s with the reason %s, until it is resumed.", instant(s.Suspended.Time), quote(s.Suspended.Reason))
	case events.Blocked:
		return "Blocked: " + strings.Join(strings.Fields(events.Clip(s.Blocked.Block.String(), maxBlock)), " ") + "."
	case events.Pending:
		return "Scheduled to start at " + instant(s.open[s.startsAt].FireAt) + "."
	default:
	}
	verb, phrases := "Waiting for ", s.phrases(groups)
	if s.cancelled != nil {
		verb = "Being cancelled, and waiting for "
	}
	if len(phrases) > maxPhrases+1 {
		phrases = append(phrases[:maxPhrases], fmt.Sprint(len(phrases)-maxPhrases, " other things"))
	}
	switch last := len(phrases) - 1; last {
	case -1:
		return verb + "a condition in its code, with no activity, timer, child or event pending."
	case 0:
		return verb + phrases[0] + "."
	default:
		return verb + strings.Join(phrases[:last], ", for ") + " and for " + phrases[last] + "."
	}
}

// phrases names what the run waits for: first what has failed, and last the timers, which are mostly deadlines.
func (s *State) phrases(groups [][]*command) []string {
	var failing, others, timers []string
	for _, name := range s.Events.Awaited {
		others = append(others, "the event "+name)
	}
	for _, call := range s.Calls(events.RetryPick{}) {
		if call.At.Type == events.RetryParked {
			failing = append(failing, fmt.Sprintf("an operator to resume %s, which is %s after attempt %d failed with %s",
				call.Name, call.State, call.At.Attempt, quote(call.Last)))
		}
	}
	for _, group := range groups {
		switch c := slices.MaxFunc(group, func(a, b *command) int { return cmp.Compare(a.Attempt, b.Attempt) }); {
		case c.Attempt > 1:
			failing = append(failing, phrase(c, len(group)))
		case c.Type == events.TimerCreated:
			timers = append(timers, phrase(c, len(group)))
		default:
			others = append(others, phrase(c, len(group)))
		}
	}
	return slices.Concat(failing, others, timers)
}

// phrase names a command that stands for count of its kind.
func phrase(c *command, count int) (text string) {
	switch kind := kindOf(c); {
	case kind == events.WaitGate && c.Gate.Key != "":
		text = fmt.Sprintf("the activity %s, which its limit or breaker for %s holds back", c.Name, quote(c.Gate.Key))
	case kind == events.WaitGate:
		text = fmt.Sprintf("the activity %s, which its limit or breaker holds back", c.Name)
	case kind == events.WaitTimer && c.Label != "":
		text = "the timer " + c.Label + " due at " + instant(c.FireAt)
	case kind == events.WaitTimer:
		text = "a timer due at " + instant(c.FireAt)
	case kind == events.WaitRetry:
		text = c.Name + " at " + instant(c.FireAt)
	case kind == events.WaitActivity:
		text = "the activity " + c.Name
	case c.Type == events.EventSent:
		text = fmt.Sprintf("the instance %s to take the event %s", quote(c.Child), c.Name)
	case c.Detached:
		text = fmt.Sprintf("the instance %s to start", quote(c.Child))
	default:
		text = fmt.Sprintf("the child %s named %s", c.Name, quote(c.Child))
	}
	switch {
	case c.Attempt > 1 && c.MaxAttempts >= c.Attempt:
		text = fmt.Sprintf("attempt %d of %d of %s", c.Attempt, c.MaxAttempts, text)
	case c.Attempt > 1:
		text = fmt.Sprintf("attempt %d of %s", c.Attempt, text)
	}
	if failure := cmp.Or(c.Previous, c.lastError); failure != nil {
		text += " after the error " + quote(failure.Message)
	}
	if count > 1 {
		text += fmt.Sprintf(" (and %d more like it)", count-1)
	}
	return text
}

func instant(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// quote keeps users' text on one line, and apart from the sentence around it.
func quote(text string) string { return fmt.Sprintf("%q", events.Clip(text, maxQuote)) }
