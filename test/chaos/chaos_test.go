package main

import (
	"context"
	"log"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/pkg/events"
)

func TestMain(m *testing.M) {
	becomeNode()
	testleak.Main(m)
}

// try performs a script, and requires every checker to be content.
func try(t *testing.T, s settings, play script) *evidence {
	t.Helper()
	s.dir, s.patience, s.log = t.TempDir(), testenv.Patience, log.New(t.Output(), "", log.Ltime|log.Lmicroseconds)
	defer func() {
		for _, n := range s.allNodes() {
			if text, _ := os.ReadFile(s.logPath(n)); t.Failed() {
				t.Logf("the log of %s ends:\n%s", n, text[max(0, len(text)-1500):])
			}
		}
	}()
	found, err := perform(t.Context(), s, play)
	require.NoError(t, err)
	require.NoError(t, found.report(t.Output()))
	return found
}

// named is a fault that hits the node with this index, unless its kind hits all.
func (s settings) named(name string, index int, lasts time.Duration) fault {
	f := fault{faultKind: faultKinds[slices.Index(faultNames(), name)], lasts: lasts}
	if f.victims = s.nodes(f.role); !f.all {
		f.victims = f.victims[index : index+1]
	}
	return f
}

func TestTheGuaranteesHoldThroughFaultsOnACluster(t *testing.T) {
	t.Parallel()
	s := settings{seed: 1, servers: 3, instances: 300}
	faults := []fault{
		s.named("kill-orchestrator", 0, 0), s.named("freeze-orchestrator", 1, 3500*time.Millisecond),
		s.named("kill-worker", 0, 0), s.named("cut-worker", 2, 6*time.Second),
	}
	for i := range faults {
		faults[i].at = 4 * time.Second // which spreads the instances over them all
	}
	found := try(t, s, func(ctx context.Context, r *run) error {
		if err := r.weather(ctx, faults); err != nil {
			return err
		}
		r.instances += 100
		return r.weather(ctx, []fault{s.named("kill-all-nats", 0, 0)})
	})
	assert.Len(t, found.Injected, len(faults)+1)
	assert.Len(t, found.Orders, 400)
}

func TestARollingDeployOfWorkersSpendsNoAttemptAndRepeatsNoActivity(t *testing.T) {
	t.Parallel()
	s := settings{servers: 1}
	var began, ended time.Time
	found := try(t, s, func(ctx context.Context, r *run) error {
		rolled := make(chan error, 1)
		turn := 0
		longest := 6 * time.Second // longer than a lease
		next := func() job {       // the brief ones travel in packs
			turn++
			return []job{{}, {Twice: true}, {}, {Work: 300 * time.Millisecond}, {}, {Work: longest}}[turn%6]
		}
		if err := r.traffic.spread(ctx, 60, time.Second, next); err != nil {
			return err
		}
		began, longest = time.Now(), time.Second
		go func() { rolled <- r.inject(ctx, s.named("roll-workers", 0, 0)) }()
		for len(rolled) == 0 {
			if err := r.traffic.spread(ctx, 12, 500*time.Millisecond, next); err != nil {
				return err
			}
		}
		ended = time.Now()
		return <-rolled
	})
	assert.Empty(t, found.repeats())
	for id, history := range found.Histories {
		assert.Empty(t, ofType(history, events.TaskFailed), id)
	}
	assert.Greater(t, ended.Sub(began), 3*time.Second, "the workers must have had activities to wait for")
}

func TestAPlanFollowsFromItsSeedAndHasEveryKind(t *testing.T) {
	describe := func(seed uint64) (faults []string, kinds map[string]bool) {
		planned, err := plan(settings{seed: seed, faults: 200, serverCalm: 12 * time.Second, servers: 3, diskMB: 1})
		require.NoError(t, err)
		kinds = map[string]bool{}
		for _, f := range planned {
			faults, kinds[f.name] = append(faults, f.String()), true
		}
		return faults, kinds
	}
	first, kinds := describe(1)
	again, _ := describe(1)
	other, _ := describe(2)
	assert.Len(t, first, 200)
	assert.Len(t, kinds, len(faultKinds))
	assert.Equal(t, first, again)
	assert.NotEqual(t, first, other)

	_, err := plan(settings{faults: 1, servers: 3, only: "fill-disk"})
	assert.ErrorContains(t, err, "-disk-mb")
}

func TestAFloodOfStartsLosesNothing(t *testing.T) {
	t.Parallel()
	const count = 1000
	try(t, settings{servers: 1}, func(ctx context.Context, r *run) error {
		err := flood(count, 100_000, lightJobs())(ctx, r)
		assert.Equal(t, count, r.watch.ended())
		return err
	})
}
