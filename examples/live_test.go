package examples_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
)

// These samples' activities use the wall clock, which the other tests skip.

func TestSamplesThatNeedRealTime(t *testing.T) {
	const moment, forever = durable.Duration(50 * time.Millisecond), durable.Duration(day)
	env := testenv.Serve(t, examples.Bindings()...)

	wakeup, err := testenv.Call(env, examples.Sleep, examples.SleepInput{For: new(moment)})
	require.NoError(t, err)
	assert.False(t, wakeup.Woke.Before(wakeup.Due))

	report, err := testenv.Call(env, examples.Timeout, examples.TimeoutInput{Takes: forever, Deadline: moment})
	require.NoError(t, err)
	assert.True(t, report.TimedOut)
}
