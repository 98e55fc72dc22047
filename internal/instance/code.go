package instance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// decide runs a turn under the host's guard. If the code spins or exits, the instance is marked, and the
// next try records that without running any code.
func (i *Instance) decide(ctx context.Context, letters []*Letter) (*turn, error) {
	t := &turn{
		registry: i.Registry, options: i.replayOptions(), now: i.turnTime(letters), machine: i.machine, mark: i.head.Inbox,
		gates: &i.Gates, purgedRuns: i.head.Runs, marked: i.head.Refused, unchecked: i.inputSticks, roomToPark: i.parked.Load() < maxParkedBytes,
	}
	if fault, marked := i.stuck.Load(i.id); marked {
		t.stuck, _ = fault.(*events.Block)
	}
	if err := i.guard(ctx, &t.machine, func() { t.run(letters) }); err != nil {
		if stuck, ok := errors.AsType[*Stuck](err); ok {
			i.inputSticks = t.stuck != nil
			i.stuck.Store(i.id, &events.Block{Reason: stuck.Reason})
		}
		return nil, err
	}
	// In a rolling deploy, what this build cannot run is left to the other one, and nobody sees it blocked.
	if i.machine = t.machine; t.misfit || i.isBlocked() && (t.newRun || i.machine.Blocked.Position > t.storedLength) {
		return t, i.Host.HandOver(ctx)
	}
	return t, nil
}

// guard runs code on a machine, which the code may replace. If the host gives up on it, the machine belongs
// to the lost goroutine, and is closed if ever that comes back.
func (i *Instance) guard(ctx context.Context, machine **replay.Machine, code func()) error {
	var firstOut atomic.Bool
	closeIfLast := func() {
		if firstOut.Swap(true) && *machine != nil {
			(*machine).Close()
		}
	}
	err := i.Host.Guard(ctx, i.watch, func() {
		defer closeIfLast()
		code()
	})
	if err != nil {
		i.watch.Abandon()
		i.machine = nil
		closeIfLast()
	}
	return err
}

// turnTime is the latest of the wall clock, the previous turn's time and the fire times that the turn delivers.
func (i *Instance) turnTime(letters []*Letter) time.Time {
	now := i.Host.Now().Round(0)
	if i.machine != nil && i.machine.Clock.After(now) {
		now = i.machine.Clock
	}
	for _, l := range letters {
		if l.Message != nil && l.Type == events.TimerFired && l.At.After(now) {
			now = l.At
		}
	}
	return now
}

// answerQuery runs apart from any turn, so that a handler that hangs costs its caller an error and nothing else.
func (i *Instance) answerQuery(ctx context.Context, l *Letter) error {
	m, q := i.machine, l.Question
	var verdict mail.Verdict
	var misfit bool
	if m == nil {
		verdict = mail.Verdict{Refusal: mail.Unknown, Reason: fmt.Sprintf("instance %q does not exist", i.id)}
	} else if _, stuck := i.stuck.Load(i.id); stuck {
		verdict = failedVerdict(errors.New("the instance's code is stuck"))
	} else {
		var output json.RawMessage
		var refusal error
		if err := i.guard(ctx, &m, func() { output, refusal = query(m, q) }); err != nil {
			i.Forget()
			verdict = failedVerdict(err)
		} else if verdict.Output = output; refusal != nil {
			verdict, misfit = failedVerdict(refusal), isMisfit(refusal)
		}
	}
	if misfit {
		if err := i.Host.HandOver(ctx); err != nil {
			return err
		}
	}
	q.Respond(verdict)
	Finish(true, l)
	return nil
}

// isMisfit reports whether another build might take a query or an update that this one turns down.
func isMisfit(err error) bool {
	return errors.Is(err, replay.ErrMisfit) || errors.Is(err, durable.ErrNoHandler) || errors.Is(err, events.ErrUndecodable)
}

func query(m *replay.Machine, q *Question) (json.RawMessage, error) {
	output, err := m.Query(q.Name, q.Input)
	if err == nil {
		err = mail.CheckQueryPayload(output)
	}
	return output, err
}

func failedVerdict(err error) mail.Verdict {
	failure := events.NewFailure(err)
	return mail.Verdict{Refusal: mail.Invalid, Reason: failure.Message, Failure: failure}
}
