package script

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// State is the input and output of the orchestration, and the answer to Inspect.
type State struct {
	Program int `json:"program"`
	Next    int `json:"next,omitzero"`
	// Digest sums up all that the code has seen. It goes into commands, so a replay that saw anything else shows.
	Digest uint32 `json:"digest,omitzero"`
	// Name and Sent make its notes, which are "<sender>/<number>", and Read is those that it has received.
	Name string   `json:"name,omitzero"`
	Sent int      `json:"sent,omitzero"`
	Read []string `json:"read,omitempty"`
}

// PerSecond is the rate of the activity of a Rated step.
const PerSecond = 2

// What a simulation starts, raises and asks.
var (
	Main    = durable.NewOrchestration[State, State]("script")
	Note    = durable.NewEvent[string]("note")
	Inspect = durable.NewQuery[struct{}, State]("inspect")
	Amend   = durable.NewUpdate[int, uint32]("amend")

	ended      = durable.NewEvent[durable.Ended]("ended")
	activities = [...]durable.Activity[Work, string]{
		Free:    durable.NewActivity[Work, string]("work"),
		Limited: durable.NewActivity[Work, string]("limited").WithLimit(durable.Limit{AtOnce: 1}),
		Rated:   durable.NewActivity[Work, string]("rated").WithLimit(durable.Limit{PerSecond: PerSecond}),
		Broken: durable.NewActivity[Work, string]("fragile").
			WithBreaker(durable.Breaker{Failures: 1, Cooldown: time.Second, Probes: 1, Ramp: time.Second}),
	}
	errPlanned = durable.NewError("planned", "the program fails here")
)

// Build is one version of the code.
type Build struct {
	Library Library
	// Mended says that it has the patch, and no bug.
	Mended bool
	// Spin is called where the code would never come back.
	Spin func()
	// Entropy is what a side effect reads. It is different each time.
	Entropy func() uint32
}

// Bindings is the build's orchestration, and the activities that it may call locally. The simulator plays those itself.
func (b Build) Bindings() []durable.Binding {
	bindings := []durable.Binding{Main.Bind(func(ctx *durable.Context, state State) (State, error) { return (&run{b, state}).main(ctx) })}
	for _, activity := range activities {
		bindings = append(bindings, activity.Bind(func(context.Context, Work) (string, error) { return "", errors.ErrUnsupported }))
	}
	return bindings
}

type run struct {
	Build
	State
}

func (r *run) main(ctx *durable.Context) (State, error) {
	if r.Name == "" {
		r.Name = ctx.NewID()[:8]
	}
	Inspect.Handle(ctx, func(struct{}) (State, error) { return r.State, nil })
	Amend.Handle(ctx, r.checkAmendment, r.amend)
	for steps := r.Library[r.Program]; r.Next < len(steps); {
		step := &steps[r.Next]
		if r.Next++; step.Op == Continue {
			return Main.ContinueAsNew(r.State)
		}
		if err := r.take(ctx, step); err != nil {
			return State{}, fmt.Errorf("with digest %d: %w", r.Digest, err)
		}
	}
	return r.State, nil
}

func (r *run) checkAmendment(int) error {
	if r.Digest%3 == 1 {
		return errors.New("not now")
	}
	return nil
}

func (r *run) amend(ctx *durable.Context, n int) (_ uint32, err error) {
	if r.see(strconv.Itoa(n)); n%2 == 0 {
		_, err = activities[Free].Call(ctx, Work{Takes: time.Millisecond})
	}
	return r.Digest, err
}

func (r *run) see(text string) { r.Digest = crc32.Update(r.Digest, crc32.IEEETable, []byte(text)) }

func (r *run) takeAll(ctx *durable.Context, steps []Step) error {
	for k := range steps {
		if err := r.take(ctx, &steps[k]); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) take(ctx *durable.Context, s *Step) error {
	saw, err := r.do(ctx, s)
	r.see(saw + strconv.FormatInt(ctx.Now().UnixNano(), 36))
	if err != nil && !s.Must && ctx.Err() == nil {
		r.see(err.Error())
		return nil
	}
	return err
}

func (r *run) do(ctx *durable.Context, s *Step) (saw string, err error) {
	switch s.Op {
	case Call:
		return r.call(ctx, s).Await(ctx)
	case Abandon:
		if s.Variant {
			r.call(ctx, s)
		} else {
			r.child(s).Start(ctx, State{Program: s.Program})
		}
	case Sleep:
		return "", ctx.Sleep(s.Wait)
	case ResetTimer:
		timer := ctx.Timer("alarm", s.Wait)
		saw, _ = r.call(ctx, s).Await(ctx)
		timer.Reset(ctx, s.Wait)
		return saw, timer.Await(ctx)
	case Receive:
		return r.receive(ctx, Note.Next(ctx))
	case Race:
		return r.race(ctx, s)
	case Branch:
		return "", r.branch(ctx, s)
	case Child:
		result, err := r.child(s).Call(ctx, State{Program: s.Program})
		return strconv.Itoa(int(result.Digest)), err
	case Detach:
		return r.child(s).WithNotice(ended).StartDetached(ctx, State{Program: s.Program})
	case Send:
		if r.send(ctx, s.Target); s.Variant {
			_, err = r.send(ctx, s.Target).Await(ctx)
		}
	case Saga:
		return durable.RunSaga(ctx, func(saga *durable.Saga) (string, error) {
			saga.Add(func(ctx *durable.Context) error { return r.takeAll(ctx, s.Branches[1]) })
			return "", r.takeAll(ctx, s.Branches[0])
		})
	case Record:
		return fmt.Sprint(durable.SideEffect(ctx, r.Entropy), ctx.Rand().Uint32()), durable.SetStatus(ctx, r.Digest)
	case Patch:
		if r.Mended && ctx.Patched("more") {
			return r.call(ctx, s).Await(ctx)
		}
	case Fail:
		return "", errPlanned
	case Bug:
		r.misbehave(s)
	case Continue, ops:
	}
	return "", err
}

func (r *run) misbehave(s *Step) {
	if r.Mended {
		return
	}
	if s.Variant {
		r.Spin()
	}
	panic("a planted bug")
}

func (r *run) call(ctx *durable.Context, s *Step) *durable.Future[string] {
	activity, work := activities[s.Guard], s.Work
	if s.Local {
		activity = activity.Local()
	}
	if s.Policy != nil {
		activity = activity.WithRetry(*s.Policy)
	}
	if s.Variant {
		work.Digest = r.Digest
	}
	return activity.Start(ctx, work)
}

func (r *run) child(s *Step) durable.Orchestration[State, State] {
	child := Main
	if s.Policy != nil {
		child = child.WithRetry(*s.Policy)
	}
	if s.Work.Stubborn {
		child = child.WithID(s.Target)
	}
	return child
}

func (r *run) send(ctx *durable.Context, target string) *durable.Future[struct{}] {
	r.Sent++
	return Note.Send(ctx, target, r.Name+"/"+strconv.Itoa(r.Sent))
}

func (r *run) receive(ctx *durable.Context, next *durable.Future[string]) (string, error) {
	note, err := next.Await(ctx)
	if err == nil {
		r.Read = append(r.Read, note)
	}
	return note, err
}

func (r *run) race(ctx *durable.Context, s *Step) (string, error) {
	var work durable.Awaitable
	if s.Variant {
		work = r.call(ctx, s)
	} else {
		work = r.child(s).Start(ctx, State{Program: s.Program})
	}
	note, deadline := Note.Next(ctx), ctx.Timer("deadline", s.Wait)
	won, err := durable.First(ctx, work, note, deadline)
	deadline.Cancel()
	work.Cancel()
	if won == note {
		return r.receive(ctx, note)
	}
	if s.Must && err == nil { // it waits to hear how the work ended
		_, err = durable.First(ctx, work)
	}
	return strconv.FormatBool(won == work), err
}

func (r *run) branch(ctx *durable.Context, s *Step) error {
	var branches []*durable.Future[struct{}]
	for _, steps := range s.Branches {
		branches = append(branches, durable.Go(ctx, func(ctx *durable.Context) (struct{}, error) { return struct{}{}, r.takeAll(ctx, steps) }))
	}
	if s.Variant {
		if _, err := durable.First(ctx, branches[0], branches[1]); err != nil {
			return err
		}
		branches[0].Cancel()
		branches[1].Cancel()
	}
	_, err := durable.All(ctx, branches...)
	return err
}
