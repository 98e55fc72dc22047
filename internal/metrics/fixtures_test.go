package metrics_test

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	model "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testleak"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/worker"
)

func TestMain(m *testing.M) { testleak.Parallel(m, 8) }

var (
	step    = durable.NewActivity[string, string]("step")
	oneStep = durable.NewOrchestration[string, string]("one-step")
)

// scraped is a hub, and a registry that its roles share.
type scraped struct {
	*testenv.Env
	registry *prometheus.Registry
}

func newScraped(t *testing.T) scraped {
	t.Parallel()
	return scraped{testenv.New(t), prometheus.NewPedanticRegistry()}
}

// apart is the same hub as another process reports it.
func (s scraped) apart() scraped { return scraped{s.Env, prometheus.NewPedanticRegistry()} }

func (s scraped) orchestrator(bindings ...durable.Binding) *testenv.Process {
	return s.Orchestrator(orchestrator.Config{Partitions: 2, Metrics: s.registry}, bindings...)
}

func (s scraped) worker(bindings ...durable.Binding) *testenv.Process {
	return s.Worker(worker.Config{Metrics: s.registry}, bindings...)
}

func (s scraped) families() []*model.MetricFamily {
	families, err := s.registry.Gather()
	require.NoError(s.T, err)
	return families
}

const absent = -1

// sum adds up the series of a metric that have all of these values among their labels. A histogram gives its count.
func (s scraped) sum(name string, labels ...string) float64 {
	total := float64(absent)
	for _, family := range s.families() {
		for _, m := range family.Metric {
			lacks := func(value string) bool {
				return !slices.ContainsFunc(m.Label, func(l *model.LabelPair) bool { return l.GetValue() == value })
			}
			if family.GetName() == "durajet_"+name && !slices.ContainsFunc(labels, lacks) {
				total = max(total, 0) + m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
		}
	}
	return total
}

func (s scraped) until(want float64, name string, labels ...string) {
	s.T.Helper()
	got := s.sum(name, labels...)
	for got != want && s.pause() {
		got = s.sum(name, labels...)
	}
	require.Equal(s.T, want, got, "%s%v", name, labels)
}

// pause is long, because a scrape is not free.
func (s scraped) pause() bool {
	select {
	case <-time.After(100 * time.Millisecond):
		return true
	case <-s.Ctx.Done():
		return false
	}
}

func (s scraped) must(_ any, err error) {
	s.T.Helper()
	require.NoError(s.T, err)
}
