package orchestrator

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/spawn"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/watchdog"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// A partition is the instance.Host of its instances.
var _ instance.Host = (*partition)(nil)

// parcelTurns bounds the turns of a process that hold large payloads at once.
const parcelTurns = 4

func (p *partition) Now() time.Time                             { return time.Now() }
func (p *partition) Collect(id string) []*instance.Letter       { return p.instances.collect(id) }
func (p *partition) Pin(ctx context.Context, id string) error   { return p.scheduler.Pin(ctx, id) }
func (p *partition) Unpin(ctx context.Context, id string) error { return p.scheduler.Unpin(ctx, id) }
func (p *partition) Accept(d instance.Decision)                 { mail.Accept(p.hub, d.Message, d.Verdict) }

func (p *partition) Guard(ctx context.Context, watch *replay.Watch, code func()) error {
	return watchdog.Dog{Timeout: p.TurnTimeout, Go: spawn.Go}.Guard(ctx, watch, code)
}

func (p *partition) LoadAny(ctx context.Context, id string) (*history.Run, error) {
	run, err := p.Store.LoadAny(ctx, id)
	if run != nil {
		p.meters.Loaded()
	}
	return run, err
}

// Append stores a turn. A run that it replaces gives its notices first.
func (p *partition) Append(ctx context.Context, id string, head history.Head, turn history.Turn, batch []*events.Event, newRun bool) (history.Head, error) {
	if newRun {
		if err := p.notices.Rescue(ctx, id, &head); err != nil {
			return head, err
		}
	}
	return p.Store.Append(ctx, id, head, turn, batch, newRun)
}

func (p *partition) Purge(ctx context.Context, head history.Head, remains *history.Remains) (history.Head, error) {
	if err := p.notices.Rescue(ctx, remains.Instance, &head); err != nil {
		return head, err
	}
	return p.Store.Purge(ctx, head, remains)
}

func (p *partition) Refuse(ctx context.Context, refused []instance.Decision) error {
	var rejections []*nats.Msg
	for _, r := range refused {
		raw := &stream.Msg{Subject: r.Subject(p.hub.Subjects), Sequence: r.Inbox, Data: r.Body(), Time: r.At}
		p.meters.Refused(r.Verdict.Refusal)
		rejection, err := mail.Refuse(ctx, p.hub, r.Message, raw, r.Verdict)
		if err != nil {
			return err
		}
		if rejection != nil {
			rejections = append(rejections, rejection)
		}
	}
	_, err := p.hub.Rejected.Write(ctx, rejections...)
	return err
}

func (p *partition) Remind(id string, kind instance.Kind, after time.Duration) (stop func()) {
	timer := time.AfterFunc(after, func() {
		reminder := &instance.Letter{Kind: kind, At: time.Now()}
		if kind == instance.Expiry { // the start may be stored and not yet read
			if err := p.catchUp(p.reading); err != nil {
				p.fail(err)
				return
			}
		}
		p.instances.post(id, reminder)
	})
	return func() { timer.Stop() }
}

func (p *partition) Fetch(ctx context.Context, letters []*instance.Letter) (ready int, release func(), err error) {
	if err := p.parcels.Acquire(ctx, 1); err != nil {
		return 0, nil, err
	}
	release = func() { p.parcels.Release(1) }
	for size := 0; ready < len(letters) && size < events.MaxPayload/4; ready++ {
		l := letters[ready]
		if l.NeedsParcel() {
			payload, err := p.hub.Parcels.ReadParcel(ctx, l.Object)
			if err != nil && !errors.Is(err, hub.ErrBadParcel) {
				release()
				return 0, nil, err
			}
			*l.Payload(), l.Fetched, l.Broken = payload, true, err
		}
		if l.Fetched {
			size += len(*l.Payload())
		}
	}
	return ready, release, nil
}
