package gates_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/retry"
)

// outage is what happened while the server was down.
type outage struct {
	calls         int
	before, while time.Duration // the median time of an instance with another activity
}

// runOutage starts all instances at once against a server that is down, and requires them to complete.
func runOutage(t *testing.T, breaker *durable.Breaker, kill bool) (o outage) {
	// The small run has a clock that is 40 times as fast.
	count, second := sized(60, 5000), sized(25*time.Millisecond, time.Second)
	policy := &retry.Policy{FirstInterval: second, Backoff: 2, MaxInterval: 30 * second, Jitter: 0.2, MaxAttempts: 12}
	if breaker != nil && !*full {
		breaker = &durable.Breaker{Cooldown: 10 * second, Ramp: 5 * second}
	}
	f := newFleet(t)
	orchestrators := f.launch("orchestrator", sized(1, 2))
	f.launch("worker", sized(1, 2))
	var up atomic.Bool
	var refused atomic.Int64
	url := f.serve(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			refused.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	o.before = f.bystandUntil(time.Now().Add(10*second), second/2)

	began := time.Now()
	runs := f.start(count, order{URL: url, Retry: policy, Breaker: breaker})
	if o.while = f.bystandUntil(began.Add(60*second), second); kill {
		f.kill(orchestrators[0])
		f.launch("orchestrator", 1)
	}
	o.while = max(o.while, f.bystandUntil(began.Add(120*second), second))
	up.Store(true)
	back := time.Now()
	t.Logf("%d instances made %d calls in an outage of %v; another activity took %v before and %v during it",
		count, refused.Load(), back.Sub(began).Round(time.Second), o.before, o.while)

	f.complete(runs)
	o.calls = int(refused.Load())
	t.Logf("all were complete %v later", time.Since(back).Round(time.Second/10))
	return o
}

// bystandUntil runs instances with another activity, one after another, and returns their median time.
func (f fleet) bystandUntil(end time.Time, every time.Duration) time.Duration {
	var times []time.Duration
	for pace := time.Tick(max(every, time.Second/10)); len(times) == 0 || time.Now().Before(end); <-pace {
		began := time.Now()
		_, err := testenv.Call(f.Env, bystander, 0)
		require.NoError(f.T, err)
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return times[len(times)/2].Round(100 * time.Microsecond)
}

func TestABreakerSparesAServerThatIsDown(t *testing.T) {
	share(t)
	var plain outage
	if *full {
		t.Run("plain retries", func(t *testing.T) { plain = runOutage(t, nil, false) })
	}
	for name, kill := range map[string]bool{"breaker": false, "breaker and a killed orchestrator": true} {
		t.Run(name, func(t *testing.T) {
			share(t)
			o := runOutage(t, new(durable.Breaker), kill)
			if !*full { // at worst, every first attempt is made before the first failure is known
				assert.Less(t, o.calls, 2*60, "plain retries make nine calls for each instance")
			} else if plain.calls > 0 {
				t.Logf("that is %.2f%% of the calls of plain retries", 100*float64(o.calls)/float64(plain.calls))
				assert.Less(t, o.calls, plain.calls/50)
				assert.Less(t, o.while, 2*o.before+50*time.Millisecond)
			}
		})
	}
}
