package index_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

var instances = flag.Int("instances", 1_000_000, "how many instances BenchmarkPages lists")

// patient is a hub whose context lasts as long as the benchmark.
func patient(b *testing.B) *testenv.Env {
	e := testenv.New(b)
	e.Ctx = b.Context()
	return e
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// timeCalls reports the median and the slowest of a call's times.
func timeCalls(b *testing.B, name string, call func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		var times []time.Duration
		for b.Loop() {
			began := time.Now()
			call(b)
			times = append(times, time.Since(began))
		}
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
	})
}

// BenchmarkPages times pages of 100 from the Go client. Each instance has one turn, three tags and a long id.
func BenchmarkPages(b *testing.B) {
	e, began := patient(b), time.Now()
	forgeAll(e, *instances, func(ctx context.Context, h *hub.Hub, f *forged, i int) error {
		f.ID, f.Name = "customer-order-"+uuid.NewString(), fmt.Sprint("job", i%20)
		f.Tags = map[string]string{"env": "production", "parity": fmt.Sprint(i % 2), "customer": fmt.Sprint(i % 100_000)}
		if f.Phase = []events.Phase{events.Running, events.Completed, events.Completed, events.Failed}[i%4]; f.Phase == events.Failed {
			f.Error = fmt.Sprint("card ", i, " declined")
		}
		return f.begin(ctx, h)
	})
	early, before, built := began.Add(time.Since(began)/100), heapBytes(), time.Now()
	host(e)
	require.Equal(b, *instances, overview(e).Total)
	fmt.Printf("built the index of %d instances in %.1f s\n", *instances, time.Since(built).Seconds())
	time.Sleep(15 * time.Second) // the server in this process lets go of the blocks that it read
	fmt.Printf("the heap grew by %d MB\n", (heapBytes()-before)>>20)

	deep, err := e.Client.Page(e.Ctx, client.Filter{Until: early, Limit: 1})
	require.NoError(b, err)
	for _, c := range []struct {
		name   string
		filter client.Filter
		want   int
	}{
		{"newest", client.Filter{}, 100},
		{"oldest", client.Filter{After: deep.Next}, 100},
		{"status and name", client.Filter{Status: events.Failed, Name: "job3"}, 100},
		{"status, no match", client.Filter{Status: events.Blocked}, 0},
		{"rare tag", client.Filter{Tags: map[string]string{"customer": "7"}}, min(100, (*instances+99_992)/100_000)},
		{"long prefix, no match", client.Filter{IDPrefix: "customer-order-x"}, 0},
		{"common tag and prefix, no match", client.Filter{Tags: map[string]string{"env": "production"}, IDPrefix: "customer-order-x"}, 0},
	} {
		timeCalls(b, c.name, func(b *testing.B) {
			page, err := e.Client.Page(e.Ctx, c.filter)
			require.NoError(b, err)
			require.Len(b, page.Instances, c.want)
		})
	}
	timeCalls(b, "whole statuses", func(b *testing.B) {
		statuses, err := e.Client.List(e.Ctx, client.Filter{Status: events.Failed, Name: "job3", Limit: 100})
		require.NoError(b, err)
		require.Len(b, statuses, 100)
	})
	timeCalls(b, "whole statuses, scattered", func(b *testing.B) {
		_, err := e.Client.List(e.Ctx, client.Filter{IDPrefix: fmt.Sprintf("customer-order-%03x", rand.IntN(1<<12)), Limit: 100})
		require.NoError(b, err)
	})
	timeCalls(b, "overview", func(*testing.B) { overview(e) })
}
