package gates_test

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testproc"
	"github.com/durajet/durajet/pkg/durable"
)

func TestALimitHoldsWhenAWorkerIsKilled(t *testing.T) {
	share(t)
	count, takes := sized(30, 100), sized(20*time.Millisecond, 300*time.Millisecond)
	f := newFleet(t)
	f.launch("orchestrator", 1)
	workers := f.launch("worker", sized(2, 5))
	var mu sync.Mutex
	var calls, open, most int
	victim, allThree := make(chan string, 1), make(chan struct{})
	url := f.serve(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		calls, open, most = calls+1, open+1, max(most, open+1)
		number := calls
		mu.Unlock()
		over := time.After(takes)
		switch {
		case number < 3:
			<-allThree
		case number == 3:
			close(allThree)
		case number == count/3: // this call lasts until its worker is dead
			victim <- r.Header.Get(processHeader)
			over = nil
		}
		select {
		case <-over:
		case <-r.Context().Done():
		}
		mu.Lock()
		open--
		mu.Unlock()
	})

	runs := f.start(count, order{URL: url, Limit: durable.Limit{AtOnce: 3}})
	f.Until("a worker is in the middle of a call", func() bool { return len(victim) > 0 })
	pid := <-victim
	f.kill(workers[slices.IndexFunc(workers, func(p *testproc.Process) bool { return strconv.Itoa(p.Process.Pid) == pid })])
	f.complete(runs)

	f.Until("every place is free", func() bool {
		gates, err := f.Client.Gates(f.Ctx)
		require.NoError(t, err)
		return gates[0].Running == 0
	})
	mu.Lock()
	defer mu.Unlock()
	t.Logf("%d jobs on %d workers made %d calls, at most %d at once", count, len(workers), calls, most)
	assert.Equal(t, 3, most)
	assert.Greater(t, calls, count)
}

func TestARateHoldsOverThreeWorkers(t *testing.T) {
	share(t)
	const rate = 100
	count := sized(150, 3000)
	f := newFleet(t)
	f.launch("orchestrator", 1)
	f.launch("worker", 3)
	var mu sync.Mutex
	var times []time.Time
	byWorker := map[string]int{}
	url := f.serve(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		times = append(times, time.Now())
		byWorker[r.Header.Get(processHeader)]++
	})

	began := time.Now()
	f.complete(f.start(count, order{URL: url, Limit: durable.Limit{PerSecond: rate}}))

	mu.Lock()
	defer mu.Unlock()
	require.Len(t, times, count)
	bySecond := make([]int, times[count-1].Sub(times[0])/time.Second+1)
	for n, at := range times {
		bySecond[at.Sub(times[0])/time.Second]++
		require.LessOrEqual(t, float64(n), rate*at.Sub(began).Seconds()+0.05*rate, "a busy machine can only make calls later")
	}
	measured := float64(count-1) / times[count-1].Sub(times[0]).Seconds()
	t.Logf("%.1f calls a second from %d workers; in each second: %v", measured, len(byWorker), bySecond)
	if *full {
		assert.InEpsilon(t, rate, measured, 0.05)
		assert.Len(t, byWorker, 3)
	}
}
