package examples

import (
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Session lasts until it has had no Touch for a while, and returns how many it had.
var (
	Session = durable.NewOrchestration[SessionInput, int]("session")
	Touch   = durable.NewEvent[struct{}]("touch")
)

// SessionInput says how long a session may be idle.
type SessionInput struct {
	Idle durable.Duration `json:"idle"`
}

// Validate implements durable.Validator.
func (in SessionInput) Validate() error { return positive("idle", in.Idle) }

func session(ctx *durable.Context, in SessionInput) (int, error) {
	idle := ctx.Timer("idle", time.Duration(in.Idle))
	for touches := 0; ; touches++ {
		if won, err := durable.First(ctx, Touch.Next(ctx), idle); won == idle || err != nil {
			return touches, err
		}
		idle.Reset(ctx, time.Duration(in.Idle))
	}
}
