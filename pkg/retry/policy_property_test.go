package retry_test

import (
	"encoding/json"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/retry"
)

// anySpan is as likely to be nanoseconds as centuries, and is sometimes the longest there is.
func anySpan(random *rand.Rand) time.Duration {
	if random.IntN(20) == 0 {
		return math.MaxInt64
	}
	return max(1, time.Duration(random.Int64()>>random.IntN(63)))
}

func forManyPolicies(t *testing.T, check func(random *rand.Rand, policy retry.Policy)) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		policy := retry.Policy{
			FirstInterval: anySpan(random), MaxAttempts: 1 + random.IntN(40),
			Backoff: []float64{0, 1, 2, random.Float64(), 1 + random.Float64()/1e6, 10 * random.Float64(), 1e300}[random.IntN(7)],
		}
		if random.IntN(2) == 0 {
			policy.MaxInterval = anySpan(random)
		}
		require.NoError(t, policy.Validate())
		check(random, policy)
	}
}

func after(policy retry.Policy, attempt int) retry.Decision {
	return policy.Next(retry.Attempt{Number: attempt, Err: io.EOF})
}

func TestWaitsAgreeWithExactArithmetic(t *testing.T) {
	forManyPolicies(t, func(_ *rand.Rand, policy retry.Policy) {
		exact := new(big.Float).SetPrec(512).SetInt64(int64(policy.FirstInterval))
		for attempt := 1; attempt < policy.MaxAttempts; attempt++ {
			want, _ := exact.Int64() // it saturates
			if policy.MaxInterval > 0 {
				want = min(want, int64(policy.MaxInterval))
			}
			require.InDelta(t, want, int64(after(policy, attempt).Wait), 1+float64(want)/1e12, "%+v after %d", policy, attempt)
			if policy.Backoff != 0 {
				exact.Mul(exact, big.NewFloat(policy.Backoff))
			}
		}
		require.Equal(t, retry.Decision{Stop: retry.OutOfAttempts}, after(policy, policy.MaxAttempts))
	})
}

func TestJitterTakesOffItsShareAndNoMore(t *testing.T) {
	forManyPolicies(t, func(random *rand.Rand, policy retry.Policy) {
		failed := retry.Attempt{Number: 1 + random.IntN(40), Err: io.EOF}
		full := policy.Next(failed).Wait
		policy.Jitter = []float64{1, random.Float64()}[random.IntN(2)]
		for _, failed.Chance = range []float64{0, random.Float64(), math.Nextafter(1, 0)} {
			wait := policy.Next(failed).Wait
			require.True(t, 0 <= wait && wait <= full, "%+v waits %v of %v", policy, wait, full)
			require.InDelta(t, float64(full)*(1-policy.Jitter*failed.Chance), float64(wait), 1+float64(full)/1e12, "%+v", policy)
		}
	})
}

func TestACallMakesEveryAttemptThatStartsInTimeAndNoOther(t *testing.T) {
	forManyPolicies(t, func(random *rand.Rand, unbounded retry.Policy) {
		policy := unbounded
		policy.Timeout = anySpan(random)
		for failed := (retry.Attempt{Number: 1, Err: io.EOF}); failed.Number < policy.MaxAttempts; failed.Number++ {
			wait := after(unbounded, failed.Number).Wait
			if random.IntN(4) == 0 {
				wait = anySpan(random)
				failed.Err = retry.After(io.EOF, wait)
			}
			if uint64(failed.Elapsed)+uint64(wait) > uint64(policy.Timeout) {
				require.Equal(t, retry.Decision{Stop: retry.OutOfTime}, policy.Next(failed), "%+v %+v", policy, failed)
				return
			}
			require.Equal(t, retry.Decision{Wait: wait}, policy.Next(failed), "%+v %+v", policy, failed)
			failed.Elapsed, failed.Err = failed.Elapsed+wait, io.EOF
		}
	})
}

func TestAnyPolicySurvivesJSON(t *testing.T) {
	forManyPolicies(t, func(random *rand.Rand, policy retry.Policy) {
		policy.Timeout, policy.AttemptTimeout, policy.Jitter = anySpan(random), anySpan(random), random.Float64()
		text, err := json.Marshal(policy)
		require.NoError(t, err)
		var read retry.Policy
		require.NoError(t, json.Unmarshal(text, &read))
		require.Equal(t, policy, read)
	})
}
