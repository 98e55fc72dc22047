package durabletest

import (
	"context"
	"time"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/watchdog"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// host is the Hub as its instances see it.
type host struct {
	instance.Store
	hub *Hub
}

func (h host) Now() time.Time                      { return h.hub.now }
func (h host) Pin(context.Context, string) error   { return nil } // Deploy knows every instance
func (h host) Unpin(context.Context, string) error { return nil }
func (h host) HandOver(context.Context) error      { return nil }
func (h host) Collect(id string) []*instance.Letter {
	return h.hub.instances[id].collect()
}

func (h host) Fetch(_ context.Context, letters []*instance.Letter) (int, func(), error) {
	return len(letters), func() {}, nil
}

func (h host) Guard(ctx context.Context, watch *replay.Watch, code func()) error {
	return watchdog.New(h.hub.TurnTimeout).Guard(ctx, watch, code)
}

func (h host) Accept(d instance.Decision) {
	if d.Reply != "" {
		h.hub.verdicts[d.Letter] = &d.Verdict
	}
}

func (h host) Refuse(_ context.Context, refused []instance.Decision) error {
	for _, d := range refused {
		h.Accept(d)
	}
	return nil
}

func (h host) Remind(id string, kind instance.Kind, after time.Duration) (stop func()) {
	at, key := h.hub.now.Add(after), new(int)
	h.hub.alarms.set(key, at, func() { h.hub.post(id, &instance.Letter{Kind: kind, At: at}) })
	return func() { h.hub.alarms.clear(key) }
}

func (h host) Append(ctx context.Context, id string, head history.Head, turn history.Turn, batch []*events.Event, newRun bool) (history.Head, error) {
	i := h.hub.instances[id]
	if newRun {
		i.compare() // this is the last chance
	}
	next, err := h.Store.Append(ctx, id, head, turn, batch, newRun)
	if err == nil {
		i.stored(turn, batch, newRun)
	}
	return next, err
}

func (h host) Purge(ctx context.Context, head history.Head, remains *history.Remains) (history.Head, error) {
	h.hub.instances[remains.Instance].phase = ""
	return h.Store.Purge(ctx, head, remains)
}

// Send carries out a turn's effects. As in a real hub, each can come again after a Deploy.
func (h host) Send(_ context.Context, s *instance.Shipment) error {
	hub := h.hub
	for _, task := range s.Tasks {
		hub.dispatch(task)
	}
	for _, id := range s.Aborts {
		if c := hub.calls[id]; c != nil {
			c.cancelled = true
		}
	}
	for _, timer := range s.Clear {
		hub.alarms.clear(keyOf(timer))
	}
	for _, timer := range s.Set {
		hub.setTimer(timer)
	}
	for _, m := range s.Mail {
		if !hub.toFakeChild(m) {
			hub.mail(m)
		}
	}
	for _, answer := range s.Answers {
		if hub.answers[answer.Key] == nil {
			hub.answers[answer.Key] = answer
		}
	}
	return nil
}
