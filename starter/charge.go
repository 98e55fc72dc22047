package shop

import (
	"context"

	"github.com/durajet/durajet/pkg/activity"
)

const cardLimitCents = 100_000

// RunCharge is the activity: ordinary Go that may do any I/O. It can run again after a crash, so give the
// payment provider the idempotency key.
func RunCharge(ctx context.Context, order Order) (Receipt, error) {
	if order.Cents > cardLimitCents {
		return Receipt{}, ErrDeclined
	}
	return Receipt{Payment: activity.Info(ctx).IdempotencyKey, Cents: order.Cents}, nil
}
