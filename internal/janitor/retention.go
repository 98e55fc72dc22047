package janitor

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/notices"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

const (
	turnsPerRound = 50_000
	// maxRuns bounds the runs in memory: those that had not ended, and those that wait to be removed.
	maxRuns = 200_000
	// expireAtOnce is how many tombstones share a commit with the turns, which wait for them.
	expireAtOnce = 128
)

// Retention removes finished instances and rejections once they are old enough.
//
// It reads the headers of the history as they reach that age. Where everything at the front of the stream
// has expired, it cuts that off, which costs next to nothing. Behind a run that must stay, it replaces
// each expired one with a tombstone that the server drops by itself.
type Retention struct {
	keeper
	notices *notices.Publisher
	log     *slog.Logger

	saved *record
	read  uint64    // the history is read up to here
	next  time.Time // when the turn after that was stored, if it is known
	// runs has, by subject, every run that has a turn after known and up to read.
	runs  map[string]*run
	known uint64
}

type run struct {
	first uint64  // the oldest of its turns that was read
	end   *ending // nil unless the newest is an end with nothing left to send
}

type ending struct {
	gate
	seq uint64
	at  time.Time
	// guarded says that a cut will not do: a failed run may have been rewound, and objects must be found first.
	guarded, spilled bool
}

// NewRetention returns the chore for a hub.
func NewRetention(h *hub.Hub, publisher *notices.Publisher, log *slog.Logger) *Retention {
	return &Retention{keeper: newKeeper(h), notices: publisher, log: log, runs: map[string]*run{}}
}

// Round removes what is due, and reports whether there is more.
func (r *Retention) Round(ctx context.Context) (more bool, err error) {
	if r.saved == nil {
		if err := r.loadRecord(ctx); err != nil {
			return false, err
		}
	}
	period, err := r.period(ctx)
	if err != nil || period == forEver {
		return false, err
	}
	info, err := infoOf(ctx, r.hub, r.hub.History)
	if err != nil {
		return false, err
	}
	horizon := info.TimeStamp.Add(-period) // by the clock that stamped the turns
	if more, err = r.readUntil(ctx, horizon, info.State.LastSeq); err != nil {
		return false, err
	}
	if err := r.open(ctx, r.gates(horizon)); err != nil {
		return false, err
	}
	if err := r.cut(ctx, info.State.FirstSeq); err != nil {
		return false, err
	}
	// Waiting a little gives the runs in front the time to expire too.
	if err := r.expire(ctx, horizon.Add(-min(max(period/10, 3*roundEvery), time.Minute))); err != nil {
		return false, err
	}
	if err := r.saveRecord(ctx, record{r.cursor(), r.saved.Longest, r.saved.Disputed}); err != nil {
		return false, err
	}
	return more, r.cutRejections(ctx, horizon)
}

func (r *Retention) readUntil(ctx context.Context, horizon time.Time, last uint64) (more bool, _ error) {
	if len(r.runs) > maxRuns {
		maps.DeleteFunc(r.runs, func(_ string, run *run) bool { return run.end == nil })
		r.known = r.read
	}
	if r.read >= last || r.next.After(horizon) || len(r.runs) > maxRuns {
		return false, nil
	}
	owed, err := r.notices.Owed(ctx)
	if err != nil {
		return false, err
	}
	count := 0
	err = r.hub.History.Headers(ctx, r.read+1, func(turn *stream.Msg) bool {
		if r.next = turn.Time; turn.Time.After(horizon) || turn.Sequence > last || owed != 0 && turn.Sequence >= owed {
			return false
		}
		r.note(turn)
		count++
		return count < turnsPerRound
	})
	return count == turnsPerRound, err
}

func (r *Retention) note(msg *stream.Msg) {
	if r.read = msg.Sequence; msg.Header.Get(jetstream.MsgTTLHeader) != "" { // a tombstone of ours
		delete(r.runs, msg.Subject)
		return
	}
	turn, err := history.TurnOf(msg.Header)
	current := r.runs[msg.Subject]
	if current == nil || err == nil && turn.Count == 0 {
		current = &run{first: msg.Sequence}
		r.runs[msg.Subject] = current
	}
	if current.end = nil; !turn.Phase.Final() || turn.Owes {
		return
	}
	_, token := r.hub.Split(msg.Subject)
	spilled := turn.Spilled || len(objectsOf(msg)) > 0
	current.end = &ending{
		gate: gate{instance: hub.DecodeID(token), parent: turn.Caller, inbox: turn.Inbox, ended: msg.Time},
		seq:  msg.Sequence, at: msg.Time, guarded: spilled || turn.Phase == events.Failed, spilled: spilled,
	}
}

// gates returns those of the runs that are due. One that was read may no longer be, if the period has grown.
func (r *Retention) gates(horizon time.Time) (gates []*gate) {
	for _, run := range r.runs {
		switch end := run.end; {
		case end == nil:
		case end.at.After(horizon):
			end.open = false
		default:
			gates = append(gates, &end.gate)
		}
	}
	return gates
}

// cut removes the front of the stream, which begins at first, up to the oldest turn that must stay.
func (r *Retention) cut(ctx context.Context, first uint64) error {
	maps.DeleteFunc(r.runs, func(_ string, run *run) bool {
		if run.end == nil {
			return run.first < first // it has been replaced or purged
		}
		return run.end.seq < first
	})
	if first <= r.known {
		return nil
	}
	keep := r.read + 1
	for _, run := range r.runs {
		if run.end == nil || !run.end.open || run.end.guarded {
			keep = min(keep, run.first)
		}
	}
	if keep <= first {
		return nil
	}
	if err := r.hub.History.Purge(ctx, jetstream.WithPurgeSequence(keep)); err != nil {
		return err
	}
	maps.DeleteFunc(r.runs, func(_ string, run *run) bool { return run.end != nil && run.end.seq < keep })
	return nil
}

// expire removes, one by one, the runs that no cut can take, and those that ended before overdue.
func (r *Retention) expire(ctx context.Context, overdue time.Time) error {
	var due []string
	for subject, run := range r.runs {
		if end := run.end; end != nil && end.open && (end.guarded || end.at.Before(overdue)) {
			due = append(due, subject)
		}
	}
	err := each(due, expireAtOnce, func(subject string) error {
		run := r.runs[subject]
		err := history.Expire(ctx, r.hub, run.end.instance, run.end.seq, run.end.inbox, run.end.spilled)
		if stream.GuardFailed(err) { // it has a later turn, which is read in its time
			run.end, err = nil, nil
		}
		return err
	})
	for _, subject := range due {
		if err == nil && r.runs[subject].end != nil {
			delete(r.runs, subject)
		}
	}
	return err
}

func (r *Retention) cursor() uint64 {
	cursor := r.read
	for _, run := range r.runs {
		if run.end != nil {
			cursor = min(cursor, run.end.seq-1)
		}
	}
	return cursor
}

func (r *Retention) cutRejections(ctx context.Context, horizon time.Time) error {
	info, err := infoOf(ctx, r.hub, r.hub.Rejected)
	if err != nil || info.State.Msgs == 0 || info.State.FirstTime.After(horizon) {
		return err
	}
	var through uint64
	var objects []string
	err = r.hub.Rejected.Headers(ctx, info.State.FirstSeq, func(msg *stream.Msg) bool {
		due := !msg.Time.After(horizon)
		if due {
			through, objects = msg.Sequence, append(objects, objectsOf(msg)...)
		}
		return due
	})
	if err == nil && through != 0 {
		err = r.hub.Rejected.Purge(ctx, jetstream.WithPurgeSequence(through+1))
	}
	if err != nil {
		return err
	}
	return r.hub.Bodies.Delete(ctx, objects...)
}
