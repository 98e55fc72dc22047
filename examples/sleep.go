package examples

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Sleep waits on a durable timer, then asks WallClock what time it really is.
var (
	Sleep     = durable.NewOrchestration[SleepInput, Wakeup]("sleep")
	WallClock = durable.NewActivity[struct{}, time.Time]("wall-clock")
)

// SleepInput is a duration or an instant.
type SleepInput struct {
	For   *durable.Duration `json:"for,omitzero"`
	Until *time.Time        `json:"until,omitzero"`
}

// Validate implements durable.Validator.
func (in SleepInput) Validate() error {
	switch {
	case (in.For == nil) == (in.Until == nil):
		return errors.New(`give either "for", such as "2s", or "until", an RFC 3339 time`)
	case in.For != nil:
		return notNegative("for", *in.For)
	}
	return nil
}

// Wakeup is when a timer was due, and when the activity after it ran.
type Wakeup struct {
	Due  time.Time `json:"due"`
	Woke time.Time `json:"woke"`
}

func sleep(ctx *durable.Context, in SleepInput) (Wakeup, error) {
	var timer *durable.Timer
	if in.For != nil {
		timer = ctx.After(time.Duration(*in.For))
	} else {
		timer = ctx.At(*in.Until)
	}
	if err := timer.Await(ctx); err != nil {
		return Wakeup{}, err
	}
	woke, err := WallClock.Call(ctx, struct{}{})
	return Wakeup{Due: timer.FireAt(), Woke: woke}, err
}

func wallClock(context.Context, struct{}) (time.Time, error) {
	return time.Now().UTC(), nil
}
