package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // zones work where the system has none, as in a container

	"github.com/robfig/cron/v3"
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

const maxExpression = 1000

var (
	parser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	// Most crons take 7 for Sunday, and the library does not.
	sunday, toSunday = regexp.MustCompile(`(^|,)7(,|$)`), regexp.MustCompile(`-7(,|$)`)
)

// Cron reads an expression: five fields, six with seconds first, a word such as @daily, or "@every 90m".
// zone is a name such as America/New_York; empty means UTC.
func Cron(expression, zone string) (*Ticks, error) {
	location, err := loadZone(zone)
	if err != nil {
		return nil, err
	}
	bad := func(err error) (*Ticks, error) { return nil, fmt.Errorf("cron expression %q: %w", expression, err) }
	fields := strings.Fields(strings.ToLower(expression))
	switch {
	case strings.Contains(expression, "="):
		return bad(errors.New("give the time zone by itself"))
	case len(fields) == 2 && fields[0] == "@every":
		interval, err := time.ParseDuration(fields[1])
		if err != nil {
			return bad(err)
		}
		return Every(interval)
	case len(expression) > maxExpression:
		return nil, fmt.Errorf("the cron expression is %d bytes; the limit is %d", len(expression), maxExpression)
	case len(fields) >= 5:
		days := &fields[len(fields)-1]
		*days = sunday.ReplaceAllString(toSunday.ReplaceAllString(*days, "-6,0$1"), "${1}0$2")
	}
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return bad(err)
	}
	spec, _ := parsed.(*cron.SpecSchedule)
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

func loadZone(name string) (*time.Location, error) {
	if name = strings.TrimSpace(name); strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // each machine has its own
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
		return k.cron.Next(t)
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

// firstShowing is the first instant at which the zone's clocks show a time, or are past it.
func (k *Ticks) firstShowing(clock time.Time) time.Time {
	const widestOffset = 24 * time.Hour
	for at := clock.Add(-widestOffset).In(k.zone); ; {
		if !clockOf(at).Before(clock) {
			return at
		}
		_, change := at.ZoneBounds()
		if at = at.Add(clock.Sub(clockOf(at))); !change.IsZero() && !at.Before(change) {
			at = change
		}
	}
}
