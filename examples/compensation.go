package examples

import (
	"context"
	"errors"
	"time"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// Booking holds a seat and pays for it. If the payment fails for good, or is cancelled, it frees the seat.
var (
	Booking  = durable.NewOrchestration[BookingInput, Ticket]("booking")
	HoldSeat = durable.NewActivity[string, struct{}]("hold-seat")
	FreeSeat = durable.NewActivity[string, struct{}]("free-seat")
	PayFare  = durable.NewActivity[BookingInput, Ticket]("pay-fare")
)

// ErrDeclined is how PayFare refuses a card.
var ErrDeclined = durable.NewError("demo.declined", "the card was declined")

// BookingInput names a seat, and says how its payment goes.
type BookingInput struct {
	Seat     string `json:"seat"`
	Failures int    `json:"failures,omitzero"`
	Declined bool   `json:"declined,omitzero"`
}

// Validate implements durable.Validator.
func (in BookingInput) Validate() error {
	return errors.Join(given("seat", in.Seat), notNegative("failures", in.Failures))
}

// Ticket is a seat that is paid for.
type Ticket struct {
	Seat    string `json:"seat"`
	Payment string `json:"payment"`
}

var thrice = retry.Policy{FirstInterval: 5 * time.Second, MaxAttempts: 3}

func booking(ctx *durable.Context, in BookingInput) (Ticket, error) {
	return durable.RunSaga(ctx, func(saga *durable.Saga) (Ticket, error) {
		saga.Add(FreeSeat.WithRetry(thrice).Later(in.Seat))
		if _, err := HoldSeat.WithRetry(thrice).Call(ctx, in.Seat); err != nil {
			return Ticket{}, err
		}
		// A cancellation stops the retries, but an attempt that is under way may still take the money.
		return PayFare.WithRetry(thrice).Start(ctx, in).Await(ctx.Detached())
	})
}

func payFare(ctx context.Context, in BookingInput) (Ticket, error) {
	attempt := activity.Info(ctx)
	switch {
	case attempt.Number <= in.Failures:
		return Ticket{}, ErrUnavailable
	case in.Declined:
		return Ticket{}, retry.Permanent(ErrDeclined)
	}
	// A payment provider that is given this key charges once, however many attempts reach it.
	return Ticket{Seat: in.Seat, Payment: attempt.IdempotencyKey}, nil
}

// updateSeat stands in for a write to a seating plan.
func updateSeat(context.Context, string) (struct{}, error) { return struct{}{}, nil }
