// Package schedule starts instances by the clock. A schedule is itself an orchestration, so each tick starts
// one instance whatever crashes. Package client saves, pauses, triggers and describes schedules.
package schedule

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Spec says what a schedule starts, and when.
type Spec struct {
	// Cron and Zone are as for the function Cron. Give either Cron or Every.
	Cron  string           `json:"cron,omitzero"`
	Zone  string           `json:"zone,omitzero"`
	Every durable.Duration `json:"every,omitzero"`
	// Jitter puts each start off by up to this long, and never past half the way to the next tick.
	Jitter durable.Duration `json:"jitter,omitzero"`
	// Overlap says what becomes of a tick while an earlier one's instance has not ended. Empty means Skip.
	Overlap Overlap `json:"overlap,omitzero"`
	// CatchUp says what becomes of the ticks that were missed in an outage. Empty means Latest.
	CatchUp CatchUp `json:"catchUp,omitzero"`
	// Grace is how late a tick can be seen and not count as missed. Zero means a minute, or half the way
	// to the next tick if that is less. Once the next is due as well, both are missed.
	Grace durable.Duration `json:"grace,omitzero"`

	Orchestration string            `json:"orchestration"`
	Version       int               `json:"version,omitzero"` // zero means the newest at each tick
	Input         json.RawMessage   `json:"input,omitzero"`
	Tags          map[string]string `json:"tags,omitempty"`
}

// Overlap is a policy for a tick that comes while an earlier one's instance runs.
type Overlap string

// The policies on overlap. Under all but Allow, whatever is caught up, backfilled or triggered waits its turn.
const (
	Skip    Overlap = "skip"
	Queue   Overlap = "queue"   // start it when the earlier ones have ended
	Allow   Overlap = "allow"   // start it beside them
	Replace Overlap = "replace" // cancel the earlier one, and start it when that has ended
)

// CatchUp is a policy for ticks that were missed.
type CatchUp string

// The policies on catching up.
const (
	All    CatchUp = "all"
	Latest CatchUp = "latest"
	None   CatchUp = "none"
)

// Limits.
const (
	MaxInput = 256 << 10 // bytes of JSON
	MaxQueue = 1000      // ticks that wait their turn, and so also the ticks of one backfill
	// MaxRecords is how many starts a schedule remembers, and how many ranges of skipped ticks. It counts
	// all ticks, and logs all that it skips.
	MaxRecords = 100
)

// The tags that a schedule gives its instances: its name, and the tick in RFC 3339.
const (
	NameTag = "schedule"
	TickTag = "tick"
)

// Of returns spec with an orchestration and its input.
func Of[In, Out any](spec Spec, o durable.Orchestration[In, Out], input In) (_ Spec, err error) {
	spec.Orchestration, spec.Version = o.Name(), o.VersionNumber()
	if spec.Input, err = events.EncodePayload(input); err != nil {
		err = fmt.Errorf("input of %s: %w", o.Name(), err)
	}
	return spec, err
}

// Validate names the first thing that cannot be used.
func (s *Spec) Validate() error {
	overlaps, catchUps := []Overlap{Skip, Queue, Allow, Replace}, []CatchUp{All, Latest, None}
	_, err := s.Ticks()
	switch {
	case err != nil:
		return err
	case s.Overlap != "" && !slices.Contains(overlaps, s.Overlap):
		return fmt.Errorf("overlap policy %q is not among %v", s.Overlap, overlaps)
	case s.CatchUp != "" && !slices.Contains(catchUps, s.CatchUp):
		return fmt.Errorf("catch-up policy %q is not among %v", s.CatchUp, catchUps)
	case s.Jitter < 0 || s.Grace < 0 || s.Version < 0:
		return errors.New("jitter, grace and version must not be negative")
	case len(s.Input) > MaxInput:
		return fmt.Errorf("a schedule's input is too large: %d bytes; the limit is %d KiB", len(s.Input), MaxInput>>10)
	case s.Tags[NameTag] != "" || s.Tags[TickTag] != "":
		return fmt.Errorf("the tags %q and %q are set by the schedule", NameTag, TickTag)
	case events.IsReserved(s.Orchestration):
		return fmt.Errorf("orchestration %q is the engine's own", s.Orchestration)
	}
	_, err = events.CleanPayload(s.Input)
	return cmp.Or(events.CheckName("orchestration", s.Orchestration), events.CheckTags(s.tags("", time.Time{})), err)
}

func (s *Spec) tags(name string, tick time.Time) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, s.Tags)
	tags[NameTag], tags[TickTag] = name, tick.UTC().Format(time.RFC3339Nano)
	return tags
}

// Between lists the ticks from one instant through another, for a backfill.
func (k *Ticks) Between(from, through time.Time) (ticks []time.Time, _ error) {
	if through.Before(from) {
		return nil, errors.New("the range ends before it begins")
	}
	for tick := k.After(from.Add(-time.Nanosecond)); !tick.IsZero() && !tick.After(through); tick = k.After(tick) {
		if ticks = append(ticks, tick); len(ticks) > MaxQueue {
			return nil, fmt.Errorf("the range has more than %d ticks, which is the limit", MaxQueue)
		}
	}
	return ticks, nil
}
