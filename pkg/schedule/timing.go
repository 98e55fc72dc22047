package schedule

import (
	"errors"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/durable"
)

// Timing is the part of a Spec that says when its ticks are.
type Timing struct {
	Cron  string           `json:"cron,omitzero"`
	Zone  string           `json:"zone,omitzero"`
	Every durable.Duration `json:"every,omitzero"`
}

// Timing returns that part.
func (s *Spec) Timing() Timing { return Timing{s.Cron, s.Zone, s.Every} }

// Ticks returns when the schedule is due.
func (s *Spec) Ticks() (*Ticks, error) { return s.Timing().Ticks() }

// Ticks returns the instants.
func (t Timing) Ticks() (*Ticks, error) {
	switch {
	case (t.Cron == "") == (t.Every == 0):
		return nil, errors.New("a schedule needs either a cron expression or an interval")
	case t.Cron != "":
		return Cron(t.Cron, t.Zone)
	}
	if _, err := loadZone(t.Zone); err != nil {
		return nil, err
	}
	return Every(time.Duration(t.Every))
}

// String is the expression and its zone, or the interval as an expression.
func (t Timing) String() string {
	if t.Every != 0 {
		return "@every " + time.Duration(t.Every).String()
	}
	return strings.TrimSpace(t.Cron + " " + t.Zone)
}
