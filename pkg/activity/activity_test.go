package activity_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/durajet/durajet/pkg/activity"
	"github.com/durajet/durajet/pkg/events"
)

func TestInfoIsZeroOutsideAnActivity(t *testing.T) {
	assert.Zero(t, activity.Info(t.Context()))
}

func TestRetryKeepsTheFirstAttemptsKeyAndKnowsItsFailure(t *testing.T) {
	first := activity.AttemptOf(&events.Event{Instance: "i", Run: "run", Position: 2, Data: events.Data{Name: "a", Attempt: 1}})
	retried := &events.Event{Run: "run", Position: 6, Data: events.Data{Attempt: 2, Call: 2, Previous: events.NewFailure(io.EOF)}}

	second := activity.Info(activity.WithInfo(t.Context(), activity.AttemptOf(retried)))

	assert.Equal(t, activity.Attempt{Activity: "a", Instance: "i", Number: 1, IdempotencyKey: "run.2"}, first)
	assert.Equal(t, first.IdempotencyKey, second.IdempotencyKey)
	assert.ErrorIs(t, second.Previous, io.EOF)
}
