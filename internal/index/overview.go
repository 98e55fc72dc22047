package index

import (
	"time"

	"github.com/durajet/durajet/internal/presence"
	"github.com/durajet/durajet/pkg/events"
)

// Overview is the state of a whole hub.
type Overview struct {
	Hub string    `json:"hub"`
	At  time.Time `json:"at"`
	// Indexed says that a running index answered. Without one, each call reads a header of every instance.
	Indexed bool `json:"indexed"`

	Total  int                  `json:"total"`
	Counts map[events.Phase]int `json:"counts"` // has every phase
	Names  map[string]int       `json:"names"`  // instances by orchestration

	Starts Rate `json:"starts"`
	Ends   Rate `json:"ends"`
	Fails  Rate `json:"fails"` // the ends that are failures

	Activities    []presence.Activity     `json:"activities"` // by name
	Orchestrators []presence.Orchestrator `json:"orchestrators"`
	Workers       []presence.Worker       `json:"workers"` // those that answer a ping

	Timers   Lateness       `json:"timers"`
	Failures []FailureGroup `json:"failures"` // the commonest first
}

// Rate is how often something has happened lately.
type Rate struct {
	PerSecond   float64 `json:"perSecond"` // over the last ten seconds
	Series      []int   `json:"series"`    // a count for each step of the last five minutes, oldest first
	StepSeconds int     `json:"stepSeconds"`
}

// Lateness is how long after their time the latest timers of the last five minutes fired.
type Lateness struct {
	Fired    int     `json:"fired"` // how many the figures rest on
	MedianMs float64 `json:"medianMs"`
	P99Ms    float64 `json:"p99Ms"`
	MaxMs    float64 `json:"maxMs"`
}

// FailureGroup is the failed or blocked instances of one orchestration whose errors differ only in ids and numbers.
type FailureGroup struct {
	Name   string       `json:"name"`
	Phase  events.Phase `json:"status"`
	Count  int          `json:"count"`
	Error  string       `json:"error"`  // of the latest
	Latest string       `json:"latest"` // its id
	LastAt time.Time    `json:"lastAt"`
}
