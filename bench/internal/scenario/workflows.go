// Package scenario is what scale and wide share: a hub whose roles are processes, and the code that it runs.
package scenario

import (
	"context"
	"fmt"
	"time"

	"github.com/durajet/durajet/internal/bench"
	"github.com/durajet/durajet/internal/load"
	"github.com/durajet/durajet/pkg/durable"
)

// Plan says what an instance of Job does, in the order of the fields. It is also the payload of each step.
type Plan struct {
	Sleep    time.Duration `json:"sleep,omitzero"`
	Steps    int           `json:"steps,omitzero"`    // activities, one after another
	Fan      int           `json:"fan,omitzero"`      // activities at once
	Children int           `json:"children,omitzero"` // of one step each, one after another
	Events   int           `json:"events,omitzero"`   // of Add, each of 1
	Reruns   int           `json:"reruns,omitzero"`   // times to continue as new

	StepTime time.Duration `json:"stepTime,omitzero"`
	Pad      string        `json:"pad,omitzero"`
	// Done counts the activities and events.
	Done int `json:"done,omitzero"`
}

// Check fails unless output is what the plan gives.
func (p Plan) Check(output Plan, err error) error {
	want := (p.Steps + p.Fan + p.Children + p.Events) * (p.Reruns + 1)
	if err == nil && (output.Done != want || output.Pad != p.Pad) {
		return fmt.Errorf("wrong result: %d done and %d bytes, want %d and %d", output.Done, len(output.Pad), want, len(p.Pad))
	}
	return err
}

// Beat is a series of timers at a fixed pace.
type Beat struct {
	First time.Time
	Every time.Duration
	Count int
	Local bool
}

var (
	// Job carries out a Plan.
	Job = durable.NewOrchestration[Plan, Plan]("job")
	// Metronome keeps a Beat, and returns how late the step after each timer ran.
	Metronome = durable.NewOrchestration[Beat, []time.Duration]("metronome")
	// Ledger runs as many local steps as each Add says. After a negative one it returns how many it ran.
	Ledger = durable.NewOrchestration[struct{}, int]("ledger")
	// Add is the event that Job and Ledger wait for.
	Add = durable.NewEvent[int]("add")

	work = durable.NewActivity[Plan, Plan]("work")
)

// Bindings is all the code of the hub.
func Bindings() []durable.Binding {
	return append(bench.Bindings(), Job.Bind(job), Metronome.Bind(metronome), Ledger.Bind(ledger),
		work.Bind(func(_ context.Context, p Plan) (Plan, error) {
			time.Sleep(p.StepTime)
			p.Done++
			return p, nil
		}))
}

func job(ctx *durable.Context, p Plan) (_ Plan, err error) {
	if p.Sleep > 0 {
		if err := ctx.Sleep(p.Sleep); err != nil {
			return p, err
		}
	}
	for range p.Steps {
		if p, err = work.Call(ctx, p); err != nil {
			return p, err
		}
	}
	var calls []*durable.Future[Plan]
	for range p.Fan {
		calls = append(calls, work.Start(ctx, Plan{StepTime: p.StepTime}))
	}
	for _, call := range calls {
		result, err := call.Await(ctx)
		if p.Done += result.Done; err != nil {
			return p, err
		}
	}
	for range p.Children {
		result, err := Job.Call(ctx, Plan{Steps: 1, Pad: p.Pad})
		if p.Done += result.Done; err != nil {
			return p, err
		}
	}
	for range p.Events {
		amount, err := Add.Wait(ctx)
		if p.Done += amount; err != nil {
			return p, err
		}
	}
	if p.Reruns > 0 {
		p.Reruns--
		return Job.ContinueAsNew(p)
	}
	return p, nil
}

func metronome(ctx *durable.Context, beat Beat) (lateness []time.Duration, _ error) {
	stamp := bench.Stamp
	if beat.Local {
		stamp = stamp.Local()
	}
	for i := range beat.Count {
		due := beat.First.Add(time.Duration(i) * beat.Every)
		if err := ctx.SleepUntil(due); err != nil {
			return nil, err
		}
		stamped, err := stamp.Call(ctx, load.Message{})
		if err != nil {
			return nil, err
		}
		lateness = append(lateness, time.Unix(0, stamped.At).Sub(due))
	}
	return lateness, nil
}

func ledger(ctx *durable.Context, _ struct{}) (int, error) {
	for p := (Plan{}); ; {
		steps, err := Add.Wait(ctx)
		for i := 0; i < steps && err == nil; i++ {
			p, err = work.Local().Call(ctx, p)
		}
		if steps < 0 || err != nil {
			return p.Done, err
		}
	}
}
