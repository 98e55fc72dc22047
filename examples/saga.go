package examples

import (
	"context"
	"fmt"
	"slices"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// Trip reserves a flight, a hotel and a car. If one cannot be had, it gives up the others, the last first.
var (
	Trip      = durable.NewOrchestration[TripInput, []string]("trip")
	Reserve   = durable.NewActivity[Reservation, string]("reserve")
	Unreserve = durable.NewActivity[Reservation, struct{}]("unreserve")
)

// ErrSoldOut is how Reserve refuses.
var ErrSoldOut = durable.NewError("demo.sold-out", "sold out")

// TripInput names a city, and the part of the trip that is sold out, if one is.
type TripInput struct {
	To      string `json:"to"`
	SoldOut string `json:"soldOut,omitzero"`
}

// Validate implements durable.Validator.
func (in TripInput) Validate() error {
	if in.SoldOut != "" && !slices.Contains(tripParts, in.SoldOut) {
		return fmt.Errorf(`"soldOut" must be one of %q`, tripParts)
	}
	return given("to", in.To)
}

// Reservation is one part of a trip.
type Reservation struct {
	Part string    `json:"part"`
	Trip TripInput `json:"trip"`
}

var tripParts = []string{"flight", "hotel", "car"}

func trip(ctx *durable.Context, in TripInput) ([]string, error) {
	return durable.RunSaga(ctx, func(saga *durable.Saga) (reserved []string, _ error) {
		for _, part := range tripParts {
			reservation := Reservation{part, in}
			saga.Add(Unreserve.WithRetry(thrice).Later(reservation)) // first: a step that fails may still have had its effect
			confirmation, err := Reserve.WithRetry(thrice).Call(ctx, reservation)
			if err != nil {
				return nil, err
			}
			reserved = append(reserved, confirmation)
		}
		return reserved, nil
	})
}

func reserve(_ context.Context, r Reservation) (string, error) {
	if r.Part == r.Trip.SoldOut {
		return "", retry.Permanent(fmt.Errorf("%s: %w", r.Part, ErrSoldOut))
	}
	return r.Part + " for " + r.Trip.To, nil
}

// unreserve stands in for a request that does nothing if there is no such reservation.
func unreserve(context.Context, Reservation) (struct{}, error) { return struct{}{}, nil }
