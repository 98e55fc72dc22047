package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/sim/check"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// damaged is the id of an instance whose history cannot be read.
const damaged = "damaged"

func (p *partition) LoadAny(ctx context.Context, id string) (run *history.Run, err error) {
	if lost := p.read(func() { run, err = p.store.LoadAny(ctx, id) }); lost != nil {
		return nil, lost
	}
	if err != nil && id != damaged {
		p.judge.Fail(check.OneHistory, "%s: %v", id, err)
	}
	return run, err
}

func (p *partition) LastSeq(ctx context.Context, id string) (seq uint64, _ error) {
	err := p.read(func() { seq, _ = p.store.LastSeq(ctx, id) })
	return seq, err
}

func (p *partition) Append(ctx context.Context, id string, head history.Head, turn history.Turn, fresh []*events.Event, newRun bool) (history.Head, error) {
	next, sent := head, make([]*events.Event, len(fresh))
	for k, e := range fresh {
		sent[k] = new(*e)
	}
	err := p.writeOne(historyStream, func() (err error) {
		if next, err = p.store.Append(ctx, id, head, turn, sent, newRun); err != nil {
			return err
		}
		if p.trace != nil {
			p.logf("%s: %s stores turn %d (inbox %d, sent %d)%s", p.label, id, next.Seq, turn.Inbox, turn.Sent, describeEvents(sent))
		}
		p.judge.Stored(check.Turn{Instance: id, Events: sent, NewRun: newRun, Awaited: turn.Awaited, Mended: p.mended})
		p.react(id, sent)
		return nil
	})
	return next, err
}

func (p *partition) Purge(ctx context.Context, head history.Head, remains *history.Remains) (history.Head, error) {
	next := head
	err := p.writeOne(historyStream, func() (err error) {
		if next, err = p.store.Purge(ctx, head, remains); err == nil {
			p.logf("%s: %s is purged", p.label, remains.Instance)
			p.judge.Purged(&p.lease.messages[remains.Inbox-1].Message)
			p.clearUp(*remains, p.now())
		}
		return err
	})
	return next, err
}

func (p *partition) Send(ctx context.Context, s *instance.Shipment) error {
	p.tempt()
	queued, full := p.dispatch(s)
	if full {
		if err := p.Pin(ctx, s.Instance); err != nil {
			return err
		}
		p.later(p.Span(), func() { p.start(func() { p.wakePinned(instance.Restart) }) })
	}
	p.announce(s)
	set, cleared := p.timerBatches(s.Set, s.Clear)
	if len(queued)+len(s.Mail)+set.count+cleared.count == 0 {
		return nil
	}
	return p.write(set, cleared,
		batch{taskStream, len(queued), func(k int) error { p.enqueue(queued[k], s.Again); return nil }},
		batch{inboxStream, len(s.Mail), func(k int) error { p.toInbox(s.Mail[k]); return nil }})
}

// dispatch starts the local tasks that there is room for, and returns those for the workers.
func (p *partition) dispatch(s *instance.Shipment) (queued []*events.Event, full bool) {
	for _, task := range s.Tasks {
		switch task = new(*task); {
		case !task.Local:
			queued = append(queued, task)
		case p.strikes(overflow):
			full = true
		case s.Again:
			p.begins(&attemptRun{Job: attempt.Job{Task: task, Sent: task.Time, Resent: true}, home: p})
		default:
			p.begins(&attemptRun{Job: attempt.Job{Task: task, Sent: p.Now()}, home: p})
		}
	}
	return queued, full
}

func (p *partition) announce(s *instance.Shipment) {
	if len(s.Aborts) > 0 {
		p.broadcast(func(other *process) { other.abort(s.Aborts) })
	}
	if s.Gate != nil {
		p.broadcast(func(other *process) { other.gates.Hear(other.Now(), *s.Gate) })
	}
	for _, answer := range s.Answers {
		p.judge.Answered(answer)
	}
	if s.End != nil {
		p.judge.Announced(s.End)
	}
}

func (p *partition) Accept(d instance.Decision) { p.judge.Accepted(d.Message) }

func (p *partition) Refuse(_ context.Context, refused []instance.Decision) error {
	return p.write(batch{rejectedStream, len(refused), func(k int) error {
		p.logf("%s: refuses inbox %d: %s", p.label, refused[k].Inbox, refused[k].Verdict.Reason)
		p.judge.Refused(refused[k].Message)
		return nil
	}})
}

func (p *partition) Remind(id string, kind instance.Kind, after time.Duration) (stop func()) {
	stopped := false
	p.later(after, func() {
		if stopped {
			return
		}
		p.start(func() {
			if reminder := (&instance.Letter{Kind: kind, At: p.Now()}); kind != instance.Expiry || p.catchUp() {
				p.post(id, reminder)
			} else {
				p.stop()
			}
		})
	})
	return func() { stopped = true }
}

func (p *partition) Fetch(_ context.Context, letters []*instance.Letter) (int, func(), error) {
	return len(letters), func() {}, nil
}

func (p *partition) Guard(_ context.Context, _ *replay.Watch, code func()) error {
	p.spinning = false
	if code(); p.spinning {
		return &instance.Stuck{Reason: "the code spins"}
	}
	return nil
}

func (p *partition) HandOver(context.Context) error {
	if p.mended || p.handedOver || !slices.ContainsFunc(p.processes, func(other *process) bool { return other.mended }) {
		return nil
	}
	p.handedOver = true
	return fmt.Errorf("%s: %w", p.label, instance.ErrHandedOver)
}
