// Package metrics is Durajet's Prometheus metrics. A label's value is a word of the engine's or a name that a build
// binds, so nothing that a publisher sends can make a series.
package metrics

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// other stands for every name that no build binds. It is not a valid name itself.
const other = "(other)"

// Set is the metrics of all the roles that share a Registerer. A nil Set measures nothing.
type Set struct {
	counts

	mu      sync.Mutex
	sources []*source
}

// source adds what it knows to a scrape.
type source func(readings)

// readings are the gauges of one scrape.
type readings map[series]float64

type series struct {
	desc   *prometheus.Desc
	labels [3]string
	count  int
}

func of(desc *prometheus.Desc, labels ...string) series {
	s := series{desc: desc}
	s.count = copy(s.labels[:], labels)
	return s
}

// On returns the Set of a Registerer, which the first caller registers. It is nil for a nil Registerer.
func On(registerer prometheus.Registerer) (*Set, error) {
	if registerer == nil {
		return nil, nil
	}
	set := &Set{counts: newCounts()}
	err := registerer.Register(set)
	if already, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if first, ours := already.ExistingCollector.(*Set); ours {
			return first, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("register metrics: %w", err)
	}
	return set, nil
}

// Handler serves Prometheus's default registry, so that a program's own metrics come with Durajet's.
func Handler() http.Handler { return promhttp.Handler() }

// Describe implements prometheus.Collector.
func (s *Set) Describe(to chan<- *prometheus.Desc) {
	for _, vec := range s.all {
		vec.Describe(to)
	}
	for _, desc := range gauges {
		to <- desc
	}
}

// Collect implements prometheus.Collector.
func (s *Set) Collect(to chan<- prometheus.Metric) {
	s.mu.Lock()
	sources := slices.Clone(s.sources)
	s.mu.Unlock()
	read := readings{}
	for _, source := range sources {
		(*source)(read)
	}
	for at, value := range read {
		to <- prometheus.MustNewConstMetric(at.desc, prometheus.GaugeValue, value, at.labels[:at.count]...)
	}
	for _, vec := range s.all {
		vec.Collect(to)
	}
}

func (s *Set) add(read source) (remove func()) {
	if s == nil {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sources = append(s.sources, &read)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sources = slices.DeleteFunc(s.sources, func(each *source) bool { return each == &read })
	}
}

// Connection reports a role's connection until stop is called. A nil one is still being made.
func (s *Set) Connection(role string, nc *nats.Conn) (stop func()) {
	return s.add(func(r readings) { r.connection(role, nc) })
}

func (r readings) connection(role string, nc *nats.Conn) {
	at := of(connected, role)
	if r[at] += 0; nc != nil && nc.IsConnected() {
		r[at] = 1
	}
}
