package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/pkg/events"
)

type activityMeters struct {
	outcomes map[attempt.Outcome]prometheus.Counter
	duration prometheus.Observer
	running  prometheus.Gauge
}

// Attempts returns what measures the attempts of the activities that a process binds.
func (s *Set) Attempts(hub string, activities []string) attempt.Observer {
	byName := map[string]*activityMeters{}
	if s == nil {
		activities = nil
	}
	for _, name := range activities {
		byName[name] = &activityMeters{
			counters(s.attempts, attempt.Outcomes(), hub, name), s.attemptTime.WithLabelValues(hub, name), s.running.WithLabelValues(hub, name),
		}
	}
	return func(ctx context.Context, task *events.Event) (context.Context, func(attempt.Outcome)) {
		meters := byName[task.Name]
		if meters == nil {
			return ctx, nil
		}
		began := time.Now()
		meters.running.Inc()
		return ctx, func(outcome attempt.Outcome) {
			meters.running.Dec()
			meters.duration.Observe(time.Since(began).Seconds())
			meters.outcomes[outcome].Inc()
		}
	}
}

// counters resolves a counter for each value of its last label. They start at zero, so a rate sees the first count.
func counters[Word ~string](vec *prometheus.CounterVec, words []Word, labels ...string) map[Word]prometheus.Counter {
	byWord := make(map[Word]prometheus.Counter, len(words))
	for _, word := range words {
		byWord[word] = vec.WithLabelValues(append(labels, string(word))...)
	}
	return byWord
}

// count adds to the counter of a word, if it is one that was resolved.
func count[Word ~string](byWord map[Word]prometheus.Counter, word Word, amount int) {
	if counter := byWord[word]; counter != nil && amount > 0 {
		counter.Add(float64(amount))
	}
}
