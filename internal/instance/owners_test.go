package instance_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/memstore"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// These are interleavings that the simulator meets too seldom for its first thousand seeds to keep watch over.

var (
	note    = durable.NewEvent[string]("note")
	paced   = durable.NewActivity[string, string]("paced").WithLimit(durable.Limit{PerSecond: 1})
	program = durable.NewOrchestration[string, string]("program")

	errCrash, errDeposed = errors.New("crash"), errors.New("deposed")
)

func runProgram(ctx *durable.Context, what string) (string, error) {
	switch what {
	case "nap":
		return "", ctx.Sleep(replay.BriefTimer)
	case "send":
		note.Send(ctx, "other", "")
		return "", nil
	case "call":
		return paced.Call(ctx, "")
	default:
		return note.Wait(ctx)
	}
}

// stage is the instance "a", and its owners one after another.
type stage struct {
	*testing.T
	memstore.Store
	newest  *owner
	refused []uint64
}

type owner struct {
	*stage
	a *instance.Instance
	// dies names the call at which it crashes.
	dies string
}

func (s *stage) takeOver(dies string) *owner {
	log := slog.New(slog.DiscardHandler)
	registry, err := durable.NewRegistry(log, program.Bind(runProgram))
	require.NoError(s, err)
	o := &owner{stage: s, dies: dies}
	spell := &instance.Owner{Process: &instance.Process{Registry: registry, Log: log}, Host: o, Epoch: 1, Backlog: 100}
	if s.newest != nil {
		spell.Epoch = s.newest.a.Epoch + 1
	}
	o.a, s.newest = spell.Instance("a"), o
	s.Cleanup(o.a.Close)
	return o
}

func (o *owner) reach(call string) error {
	if o.dies == call {
		return errCrash
	}
	return nil
}

func (o *owner) Now() time.Time                                     { return time.Unix(1e9, 0) }
func (o *owner) Accept(instance.Decision)                           {}
func (o *owner) Collect(string) []*instance.Letter                  { return nil }
func (o *owner) Remind(string, instance.Kind, time.Duration) func() { return func() {} }
func (o *owner) Send(context.Context, *instance.Shipment) error     { return o.reach("Send") }
func (o *owner) Unpin(ctx context.Context, id string) error         { return o.Pin(ctx, id) }

func (o *owner) HandOver(context.Context) error { return nil }

func (o *owner) Fetch(_ context.Context, letters []*instance.Letter) (int, func(), error) {
	return len(letters), func() {}, nil
}

func (o *owner) Guard(_ context.Context, _ *replay.Watch, code func()) error {
	code()
	return nil
}

func (o *owner) Pin(context.Context, string) error {
	if o.newest != o {
		return errDeposed
	}
	return nil
}

func (o *owner) Refuse(_ context.Context, refused []instance.Decision) error {
	if o.dies != "Refuse" {
		o.refused = append(o.refused, refused[0].Inbox)
	}
	return o.reach("Refuse")
}

func (o *owner) Purge(ctx context.Context, head history.Head, remains *history.Remains) (history.Head, error) {
	if err := o.reach("Purge"); err != nil {
		return head, err
	}
	return o.Store.Purge(ctx, head, remains)
}

func (o *owner) take(letters ...*instance.Letter) (err error) {
	for len(letters) > 0 && err == nil {
		letters, err = o.a.Turn(o.Context(), letters)
	}
	return err
}

func (s *stage) run() *history.Run {
	run, err := s.LoadAny(s.Context(), "a")
	require.NoError(s, err)
	return run
}

func inbox(seq uint64, m mail.Message) *instance.Letter {
	m.Instance = "a"
	return instance.FromInbox(&m, seq, time.Time{}, func() {})
}

func start(seq uint64, run, what string) *instance.Letter {
	data := events.Data{Name: program.Name(), Input: []byte(`"` + what + `"`)}
	return inbox(seq, mail.Message{Type: events.ExecutionStarted, Run: run, Data: data, Reuse: mail.FinalPhases()})
}

func purge(seq uint64) *instance.Letter { return inbox(seq, mail.Message{Type: mail.PurgeRequested}) }

func TestARefusalOutlivesACrashAfterItsMark(t *testing.T) {
	s := &stage{T: t}
	require.ErrorIs(t, s.takeOver("Refuse").take(start(1, "one", "nap"), purge(2)), errCrash)
	next := s.takeOver("")
	require.NoError(t, next.take(instance.FromTimer("a", "one.2", next.Now().Add(time.Second), false, func() {})))
	require.Equal(t, events.Completed, s.run().Phase)
	require.NoError(t, s.takeOver("").take(purge(2)))
	assert.Equal(t, []uint64{2}, s.refused)
	assert.False(t, s.run().Purged)
}

func TestAPurgeOutlivesACrashAfterAMark(t *testing.T) {
	s := &stage{T: t}
	require.ErrorIs(t, s.takeOver("Send").take(start(1, "one", "send")), errCrash)
	require.ErrorIs(t, s.takeOver("Purge").take(purge(2)), errCrash)
	require.NoError(t, s.takeOver("").take(purge(2)))
	assert.True(t, s.run().Purged)
}

func TestADeposedOwnerCannotGoOnWithVolatileWork(t *testing.T) {
	s := &stage{T: t}
	deposed := s.takeOver("")
	require.NoError(t, deposed.take(start(1, "one", "nap")))
	require.NoError(t, s.takeOver("").take(&instance.Letter{Kind: instance.Wake}))
	fired := instance.FromTimer("a", "one.2", deposed.Now().Add(time.Second), false, func() {})
	assert.ErrorIs(t, deposed.take(fired), memstore.ErrGuard)
	assert.ErrorIs(t, deposed.take(fired), errDeposed)
	assert.Len(t, s.run().Events, 2)
}

func TestAnEventThatIsSentAgainMissesAReusedID(t *testing.T) {
	s := &stage{T: t}
	raise := func(seq uint64, key string) *instance.Letter {
		return inbox(seq, mail.Message{Type: events.EventRaised, Data: events.Data{Name: note.Name(), Key: key}})
	}
	o, sent, clients := s.takeOver(""), events.ID("sender", 2), mail.StoredKey("a.key")
	require.NoError(t, o.take(start(1, "one", "wait"), raise(2, sent), start(3, "two", "wait"), raise(4, sent)))
	assert.Equal(t, events.Running, s.run().Phase)
	require.NoError(t, o.take(raise(5, clients), start(6, "three", "wait"), raise(7, clients)))
	assert.Equal(t, events.Completed, s.run().Phase, "a client's key starts afresh")
}

func TestAWorkerWithAFastClockIsGrantedATaskWithARate(t *testing.T) {
	s := &stage{T: t}
	o := s.takeOver("")
	admission, err := events.EncodePayload(gate.Admission{Ticket: gate.Ticket{Instance: "a", Task: "one.2", Number: 2}})
	require.NoError(t, err)
	admit := mail.Message{Type: events.EventRaised, From: new(events.Parent), Data: events.Data{Name: gate.Admit.Name(), Input: admission}}
	require.NoError(t, o.take(start(1, "one", "call"), inbox(2, admit)))
	var answer attempt.Answer
	claim := &attempt.Claim{Instance: "a", Task: "one.2", Worker: "w", Copy: 1, AgeMillis: 5000}
	require.NoError(t, o.take(instance.FromClaim(claim, func(given attempt.Answer) { answer = given })))
	assert.Equal(t, attempt.Granted, answer)
}

func TestAStartThatWasRefusedIsNeverToldOtherwise(t *testing.T) {
	s := &stage{T: t}
	require.NoError(t, s.takeOver("").take(start(1, "one", "send")))
	o, taken := s.takeOver("Send"), start(101, "two", "wait")
	taken.Reuse = nil
	require.ErrorIs(t, o.take(taken), memstore.ErrGuard, "the id is first taken to be new")
	require.ErrorIs(t, o.take(taken, start(102, "three", "nap")), errCrash)
	o.dies = ""
	require.NoError(t, o.take(taken))
	assert.Equal(t, []uint64{101, 101}, s.refused)
}

// The refusal of an event that has no instance is in no history, so a new owner must come to it again.
func TestAnEventThatWaitedTooLongIsRefusedEvenIfReadWithItsStart(t *testing.T) {
	s := &stage{T: t}
	raised := func(seq uint64, text string, early time.Duration) *instance.Letter {
		l := inbox(seq, mail.Message{Type: events.EventRaised, Data: events.Data{Name: note.Name(), Input: []byte(`"` + text + `"`)}})
		l.At = l.At.Add(-early)
		return l
	}
	require.NoError(t, s.takeOver("").take(raised(1, "stale", 5001*time.Millisecond), raised(2, "in time", 5*time.Second), start(3, "one", "wait")))
	assert.Equal(t, []uint64{1}, s.refused)
	assert.JSONEq(t, `"in time"`, string(s.run().State.Ended.Output))
}
