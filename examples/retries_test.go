package examples_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable/durabletest"
	"github.com/durajet/durajet/pkg/events"
)

func TestFlakySucceedsAfterItsFailures(t *testing.T) {
	_, flaky := start(t, "flaky", `{"failures": 2, "retry": {"firstInterval": "1s", "maxAttempts": 5, "backoff": 2, "maxInterval": "1m", "timeout": "1h"}}`)

	assertOutput(t, `{"attempts": 3}`, flaky)
	assert.Equal(t, seconds(1, 2), flaky.Waits())
}

func TestEachBackOffWaitsExactly(t *testing.T) {
	for name, want := range map[string][]time.Duration{
		"retry-fixed":        seconds(10, 10, 10, 10),
		"retry-exponential":  seconds(1, 2, 4, 8),
		"retry-capped":       seconds(1, 2, 4, 8, 16, 32, 60, 60, 60),
		"retry-time-limited": append(seconds(5, 10, 20, 40, 80, 160), slices.Repeat(seconds(300), 10)...),
	} {
		_, sample := start(t, name, `{"failures": 1000}`)

		assertFailure(t, examples.ErrUnavailable, sample)
		assert.Equal(t, want, sample.Waits(), name)
	}
}

func TestTimeLimitedRetryFailsAtItsLastAttempt(t *testing.T) {
	hub, sample := start(t, "retry-time-limited", `{"failures": 1000}`)

	assert.ErrorContains(t, sample.Wait().Error, "on attempt 17 (retry timeout reached)")
	assert.Equal(t, 3315*time.Second, hub.Elapsed())
}

func TestFiltersRetryOnlyWhatTheyShould(t *testing.T) {
	for _, c := range []struct {
		name, responses string
		attempts        int
		want            events.Phase
	}{
		{"retry-transient", `[503, 504, 200]`, 3, events.Completed},
		{"retry-transient", `[500, 200]`, 1, events.Failed},
		{"retry-by-status", `[429, 500, 503, 200]`, 4, events.Completed},
		{"retry-by-status", `[502]`, 5, events.Failed},
		{"retry-by-status", `[429, 404, 200]`, 2, events.Failed},
		{"retry-unless-refused", `[404, 500, 200]`, 3, events.Completed},
		{"retry-unless-refused", `[400, 200]`, 1, events.Failed},
		{"retry-unless-refused", `[401, 200]`, 1, events.Failed},
	} {
		hub, sample := start(t, c.name, `{"responses": `+c.responses+`}`)

		assert.Equal(t, c.want, sample.Wait().Phase, c)
		assert.Len(t, durabletest.Calls(hub, examples.CallAPI), c.attempts, c)
	}
}

func TestReleaseRetriesItsChildEveryMinute(t *testing.T) {
	_, release := start(t, "release", `{"downFor": "90s"}`)
	assertOutput(t, `"deployed"`, release)
	assert.Equal(t, seconds(60, 60), release.Waits())

	_, release = start(t, "release", `{"downFor": "1h", "interval": "1s"}`)
	assertFailure(t, examples.ErrUnavailable, release)
	assert.Len(t, release.Recorded(events.ChildFailed), 3)
}

func TestBookingPaysUnderTheKeyOfItsFirstAttempt(t *testing.T) {
	_, booking := start(t, "booking", `{"seat": "7A", "failures": 2}`)

	assertOutput(t, `{"seat": "7A", "payment": "`+booking.Recorded(events.TaskScheduled)[1].ID()+`"}`, booking)
}

func TestBookingFreesTheSeatWhenThePaymentFails(t *testing.T) {
	for input, want := range map[string]error{
		`{"seat": "7A", "failures": 3}`:    examples.ErrUnavailable,
		`{"seat": "7A", "declined": true}`: examples.ErrDeclined,
	} {
		hub, booking := start(t, "booking", input)

		assertFailure(t, want, booking)
		assert.Equal(t, "7A", durabletest.LastCall(hub, examples.FreeSeat).Input)
	}
}

func TestCancelledBookingFreesTheSeatUnlessItWasPaidFor(t *testing.T) {
	hub, booking := start(t, "booking", `{"seat": "7A"}`, holding(examples.PayFare))
	booking.Cancel()
	durabletest.LastCall(hub, examples.PayFare).Fail(context.Canceled)
	assert.Equal(t, events.Cancelled, booking.Status().Phase)
	assert.Len(t, durabletest.Calls(hub, examples.FreeSeat), 1)

	hub, booking = start(t, "booking", `{"seat": "7A"}`, holding(examples.PayFare))
	booking.Cancel()
	durabletest.LastCall(hub, examples.PayFare).Complete(examples.Ticket{Seat: "7A", Payment: "p"})
	assertOutput(t, `{"seat": "7A", "payment": "p"}`, booking)
}

func TestCircuitBreakerCoolsDownBetweenRoundsAndThenOpens(t *testing.T) {
	_, breaker := start(t, "circuit-breaker", `{"failures": 4}`)
	assertOutput(t, `{"attempts": 5}`, breaker)

	_, breaker = start(t, "circuit-breaker", `{"failures": 9}`)
	assertFailure(t, examples.ErrCircuitOpen, breaker)
	assert.Equal(t, seconds(5, 5, 300, 5, 5, 600, 5, 5), breaker.Waits())
}
