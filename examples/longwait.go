package examples

import (
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// LongWait waits in pieces and then calls RunJob. One timer could do it, but a run that is never older
// than a piece leaves you free to change the code.
var LongWait = durable.NewOrchestration[LongWaitInput, string]("long-wait")

// LongWaitInput says how long to wait.
type LongWaitInput struct {
	For   durable.Duration `json:"for"`
	Piece durable.Duration `json:"piece,omitzero"` // a week if left out
	Since time.Time        `json:"since,omitzero"` // the start if left out
}

// Validate implements durable.Validator.
func (in LongWaitInput) Validate() error {
	return errors.Join(positive("for", in.For), notNegative("piece", in.Piece))
}

func longWait(ctx *durable.Context, in LongWaitInput) (string, error) {
	if in.Since.IsZero() {
		in.Since = ctx.Now()
	}
	end, piece := in.Since.Add(time.Duration(in.For)), or(in.Piece, 7*24*time.Hour)
	left := end.Sub(ctx.Now())
	if err := ctx.Sleep(min(left, piece)); err != nil {
		return "", err
	}
	if left > piece {
		return LongWait.ContinueAsNew(in)
	}
	return RunJob.Call(ctx, end)
}
