package examples

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// Import copies rows in one long activity that breaks off now and then. Each attempt goes on from the
// progress that the last one saved.
var (
	Import     = durable.NewOrchestration[ImportInput, Attempts]("import")
	ImportRows = durable.NewActivity[ImportInput, Attempts]("import-rows")
)

// ImportInput says how many rows there are, and how many an attempt copies before it fails.
type ImportInput struct {
	Rows       int `json:"rows"`
	PerAttempt int `json:"perAttempt"`
}

// Validate implements durable.Validator.
func (in ImportInput) Validate() error {
	return errors.Join(positive("rows", in.Rows), positive("perAttempt", in.PerAttempt))
}

func importFile(ctx *durable.Context, in ImportInput) (Attempts, error) {
	return ImportRows.WithRetry(retry.Policy{FirstInterval: 100 * time.Millisecond, MaxAttempts: 10}).Call(ctx, in)
}

func importRows(ctx context.Context, in ImportInput) (Attempts, error) {
	done, err := activity.Progress[int](ctx)
	if err != nil {
		return Attempts{}, err
	}
	for copied := 0; done < in.Rows && ctx.Err() == nil; copied++ {
		if copied == in.PerAttempt {
			return Attempts{}, ErrUnavailable
		}
		done++ // a real one copies a row, or a batch, here
		if err := activity.SaveProgress(ctx, done); err != nil {
			return Attempts{}, err
		}
	}
	return Attempts{activity.Info(ctx).Number}, context.Cause(ctx)
}
