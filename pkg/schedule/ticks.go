package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // zones work where the system has none, as in a container
	"unicode"

	cron "github.com/netresearch/go-cron"
)

// Ticks is the instants at which a schedule is due.
type Ticks struct {
	every time.Duration
	cron  *cron.SpecSchedule
	zone  *time.Location
	// byClock says that the expression names times of day, which come once a day whatever the clocks do.
	byClock bool
}

// MinInterval is the shortest interval.
const MinInterval = time.Second

const (
	maxExpression = 1000
	maxZone       = 100
	// searchYears reaches the next fifth Monday of a February.
	searchYears = 40
)

// DowOrDom is the rule of Unix cron: where both the day of the month and that of the week are given, either counts.
var parser = cron.MustNewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(searchYears)

// Cron reads an expression: five fields, six with seconds first, a word such as @daily, or "@every 90m".
// zone is a name such as America/New_York; empty means UTC.
func Cron(expression, zone string) (*Ticks, error) {
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	bad := func(err error) (*Ticks, error) { return nil, fmt.Errorf("cron expression %q: %w", expression, err) }
	fields := strings.Fields(strings.ToLower(strings.TrimPrefix(expression, "\ufeff")))
	switch {
	case len(expression) > maxExpression:
		return nil, fmt.Errorf("the cron expression is %d bytes; the limit is %d", len(expression), maxExpression)
	case strings.Contains(expression, "="):
		return bad(errors.New("give the time zone by itself"))
	case len(fields) == 2 && fields[0] == "@every":
		interval, err := time.ParseDuration(fields[1])
		if err != nil {
			return bad(err)
		}
		return Every(interval)
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return bad(err)
	}
	spec, _ := parsed.(*cron.SpecSchedule)
	if spec != nil && (spec.Second == 0 || spec.Minute == 0 || spec.Hour == 0) { // as from ",": the search would take minutes
		spec = nil
	}
	if spec == nil || spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return bad(errors.New("no date matches it"))
	}
	const allHours = 1<<24 - 1
	everyFewMinutes := len(fields) >= 5 && strings.HasPrefix(fields[len(fields)-5], "*")
	return &Ticks{cron: spec, zone: location, byClock: spec.Hour&allHours != allHours && !everyFewMinutes}, nil
}

// Every ticks at the multiples of an interval since 1970, so saving a schedule again does not shift it.
func Every(interval time.Duration) (*Ticks, error) {
	if interval < MinInterval {
		return nil, fmt.Errorf("the interval is %v; the least is %v", interval, MinInterval)
	}
	return &Ticks{every: interval, zone: time.UTC}, nil
}

func loadZone(given string) (*time.Location, error) {
	name := strings.TrimSpace(given)
	if len(given) > maxZone {
		return nil, fmt.Errorf("the time zone is %d bytes; the limit is %d", len(given), maxZone)
	}
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	// Local differs from machine to machine, as do the system's files that are no zone, such as localtime.
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || !unicode.IsUpper(rune(name[0])) {
		return nil, fmt.Errorf("time zone %q is unknown; use a name such as America/New_York, in its own letter case, or UTC", name)
	}
	return zone, nil
}

// Zone is the zone of the ticks.
func (k *Ticks) Zone() *time.Location { return k.zone }

// After returns the first tick after t, in the schedule's zone, or the zero time if there is none.
//
// A time of day that the clocks skip is due when they jump, and one that they repeat is due the first time.
// An expression whose minute begins with *, or that has every hour, follows elapsed time instead.
func (k *Ticks) After(t time.Time) time.Time {
	if k.every > 0 {
		epoch := time.Unix(0, 0)
		offset := epoch.Sub(epoch.Truncate(k.every)) // Truncate counts from the year 1
		return t.Add(-offset).Truncate(k.every).Add(offset + k.every).In(k.zone)
	}
	if t = t.In(k.zone); !k.byClock {
		return k.nextShowing(t)
	}
	for clock := k.cron.Next(clockOf(t)); !clock.IsZero(); clock = k.cron.Next(clock) {
		if tick := k.firstShowing(clock); tick.After(t) {
			return tick
		}
	}
	return time.Time{}
}

// clockOf is what the clock on the wall shows, as a time in UTC, which skips and repeats nothing.
func clockOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// nextShowing is the first instant after t at which the zone's clocks show a match. The library's own search
// goes wrong where they move by half an hour, so it is only ever asked about one offset.
func (k *Ticks) nextShowing(t time.Time) time.Time {
	for from := t; ; {
		offset := clockOf(from).Sub(from)
		clock := k.cron.Next(t.UTC().Add(offset))
		if clock.IsZero() {
			return clock
		}
		change := nextChange(from)
		if tick := clock.Add(-offset); change.IsZero() || tick.Before(change) {
			return tick.In(k.zone)
		}
		from, t = change, change.Add(-time.Nanosecond)
	}
}

// nextChange is when the zone's offset may next change, or zero for never.
func nextChange(t time.Time) time.Time {
	_, end := t.ZoneBounds()
	if !end.IsZero() && !end.After(t) { // ZoneBounds ends a leap year a day early
		return end.Add(24 * time.Hour)
	}
	return end
}

// firstShowing is the first instant at which the zone's clocks show a time, or are past it.
func (k *Ticks) firstShowing(clock time.Time) time.Time {
	const widestOffset = 24 * time.Hour
	for at := clock.Add(-widestOffset).In(k.zone); ; {
		if !clockOf(at).Before(clock) {
			return at
		}
		change := nextChange(at)
		if at = at.Add(clock.Sub(clockOf(at))); !change.IsZero() && !at.Before(change) {
			at = change
		}
	}
}
