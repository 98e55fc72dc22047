package retry_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand"
	"testing"
	"testing/quick"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/retry"
)

const s = time.Second

// exhaust fails every attempt at once, and returns the waits in seconds.
func exhaust(policy retry.Policy) (waits []float64, elapsed time.Duration, why retry.Reason) {
	for {
		next := policy.Next(retry.Attempt{Number: len(waits) + 1, Elapsed: elapsed, Err: io.EOF})
		if next.Stop != "" {
			return waits, elapsed, next.Stop
		}
		waits, elapsed = append(waits, next.Wait.Seconds()), elapsed+next.Wait
	}
}

// Backoff defaults to 1, no MaxInterval is no bound, and MaxAttempts counts the first attempt.
func TestWaitsGrowByBackoffUpToMaxInterval(t *testing.T) {
	for _, c := range []struct {
		policy retry.Policy
		want   []float64
	}{
		{retry.Policy{FirstInterval: s, MaxAttempts: 1}, nil},
		{retry.Policy{FirstInterval: 10 * s, MaxAttempts: 5}, []float64{10, 10, 10, 10}},
		{retry.Policy{FirstInterval: s, MaxAttempts: 5, Backoff: 2}, []float64{1, 2, 4, 8}},
		{retry.Policy{FirstInterval: s, MaxAttempts: 10, Backoff: 2, MaxInterval: 60 * s}, []float64{1, 2, 4, 8, 16, 32, 60, 60, 60}},
		{retry.Policy{FirstInterval: 9 * s, MaxAttempts: 3, MaxInterval: s}, []float64{1, 1}},
	} {
		waits, _, why := exhaust(c.policy)

		assert.Equal(t, c.want, waits)
		assert.Equal(t, retry.OutOfAttempts, why)
	}
}

func TestNoAttemptStartsAfterTheTimeout(t *testing.T) {
	waits, last, why := exhaust(retry.Policy{FirstInterval: 5 * s, MaxAttempts: 100, Backoff: 2, MaxInterval: 300 * s, Timeout: time.Hour})

	assert.Equal(t, 17, len(waits)+1)
	assert.Equal(t, 3315*s, last)
	assert.Equal(t, retry.OutOfTime, why)
}

func TestHugeProductsSaturate(t *testing.T) {
	for _, backoff := range []float64{2, 1e300, math.Inf(1)} {
		policy := retry.Policy{FirstInterval: s, MaxAttempts: math.MaxInt, Backoff: backoff}

		assert.Equal(t, retry.Decision{Wait: math.MaxInt64}, policy.Next(retry.Attempt{Number: 5000, Err: io.EOF}))
	}
}

func TestAdviceAnywhereInTheChainCounts(t *testing.T) {
	policy := retry.Policy{FirstInterval: s, MaxAttempts: 3, MaxInterval: s, Timeout: time.Hour, Jitter: 1}
	next := func(number int, err error) retry.Decision {
		return policy.Next(retry.Attempt{Number: number, Err: fmt.Errorf("wrapped: %w", err), Chance: 0.5})
	}

	assert.Equal(t, retry.Decision{Stop: retry.IsPermanent}, next(1, errors.Join(io.EOF, retry.Permanent(io.EOF))))
	assert.Equal(t, retry.Decision{Wait: time.Minute}, next(1, retry.After(io.EOF, time.Minute)))
	assert.Equal(t, retry.Decision{Wait: s / 2}, next(1, retry.After(io.EOF, 0)))
	assert.Equal(t, retry.Decision{Stop: retry.OutOfTime}, next(1, retry.After(io.EOF, 2*time.Hour)))
	assert.Equal(t, retry.Decision{Stop: retry.OutOfAttempts}, next(3, retry.After(io.EOF, s)))
	assert.ErrorIs(t, retry.Permanent(io.EOF), io.EOF)
	assert.NoError(t, errors.Join(retry.Permanent(nil), retry.After(nil, s)))
}

func TestValidateNamesTheField(t *testing.T) {
	for _, c := range []struct {
		field string
		spoil func(*retry.Policy)
	}{
		{"FirstInterval", func(p *retry.Policy) { p.FirstInterval = 0 }},
		{"FirstInterval", func(p *retry.Policy) { p.FirstInterval = -s }},
		{"MaxAttempts", func(p *retry.Policy) { p.MaxAttempts = 0 }},
		{"Backoff", func(p *retry.Policy) { p.Backoff = -1 }},
		{"Backoff", func(p *retry.Policy) { p.Backoff = math.NaN() }},
		{"MaxInterval", func(p *retry.Policy) { p.MaxInterval = -s }},
		{"Timeout", func(p *retry.Policy) { p.Timeout = -s }},
		{"AttemptTimeout", func(p *retry.Policy) { p.AttemptTimeout = -s }},
		{"Jitter", func(p *retry.Policy) { p.Jitter = 1.5 }},
		{"Jitter", func(p *retry.Policy) { p.Jitter = math.NaN() }},
	} {
		policy := retry.Policy{FirstInterval: s, MaxAttempts: 1}
		require.NoError(t, policy.Validate())

		c.spoil(&policy)

		assert.ErrorContains(t, policy.Validate(), ": "+c.field+" must")
	}
}

func TestJSONSpellsDurationsAsTextAndRefusesUnknownFields(t *testing.T) {
	const text = `{"firstInterval":"1s","maxAttempts":5,"backoff":2,"maxInterval":"1m0s","timeout":"1h0m0s","attemptTimeout":"3s","jitter":0.1}`
	var policy retry.Policy

	require.NoError(t, json.Unmarshal([]byte(text), &policy))
	encoded, err := json.Marshal(policy)

	require.NoError(t, err)
	assert.JSONEq(t, text, string(encoded))
	assert.Equal(t, retry.Policy{FirstInterval: s, MaxAttempts: 5, Backoff: 2, MaxInterval: 60 * s, Timeout: time.Hour, AttemptTimeout: 3 * s, Jitter: 0.1}, policy)
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"timeuot":"1s"}`), &policy), "timeuot")
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"timeout":"1 day"}`), &policy), "not a duration")
}

func TestEveryWaitKeepsToThePolicysBounds(t *testing.T) {
	property := func(first, limit, timeout, elapsed uint64, backoff, jitter, chance, number uint8) bool {
		span := func(n uint64) time.Duration { return time.Duration(n >> (1 + n%63)) }
		policy := retry.Policy{
			FirstInterval: max(span(first), 1), MaxAttempts: 300, Backoff: float64(backoff) / 16,
			MaxInterval: span(limit), Timeout: span(timeout), Jitter: float64(jitter) / 255,
		}
		next := policy.Next(retry.Attempt{Number: int(number) + 1, Elapsed: span(elapsed), Err: io.EOF, Chance: float64(chance) / 256})
		if next.Stop != "" {
			return next.Stop == retry.OutOfTime && policy.Timeout > 0
		}
		return next.Wait >= 0 && (policy.MaxInterval == 0 || next.Wait <= policy.MaxInterval) &&
			(policy.Timeout == 0 || next.Wait <= policy.Timeout-span(elapsed))
	}

	assert.NoError(t, quick.Check(property, &quick.Config{MaxCount: 5000, Rand: rand.New(rand.NewSource(1))}))
}
