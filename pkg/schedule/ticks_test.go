package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/schedule"
)

func TestTicks(t *testing.T) {
	const york = "America/New_York"
	for _, c := range []struct{ cron, zone, after, want string }{
		{"30 2 * * *", york, "2027-03-13T12:00:00Z", "2027-03-14T03:00:00-04:00 2027-03-15T02:30:00-04:00"},
		{"30 1 * * *", york, "2027-11-06T12:00:00Z", "2027-11-07T01:30:00-04:00 2027-11-08T01:30:00-05:00"},
		{"30 1 * * *", york, "2027-11-07T01:10:00-05:00", "2027-11-08T01:30:00-05:00"},
		{"*/15 * * * *", york, "2027-11-07T01:30:00-04:00", "2027-11-07T01:45:00-04:00 2027-11-07T01:00:00-05:00 2027-11-07T01:15:00-05:00"},
		{"@daily", "America/Santiago", "2027-09-04T12:00:00Z", "2027-09-05T01:00:00-03:00 2027-09-06T00:00:00-03:00"},
		{"*/15 1 * * *", "Australia/Lord_Howe", "2027-10-03T01:40:00+10:30", "2027-10-03T01:45:00+10:30 2027-10-04T01:00:00+11:00"},
		{"*/30 9 30 12 *", "Pacific/Apia", "2011-12-01T00:00:00Z", "2012-12-30T09:00:00+14:00"}, // it had no 30 December 2011
		{"0 9 * * *", york, "2040-12-30T20:00:00Z", "2040-12-31T09:00:00-05:00 2041-01-01T09:00:00-05:00"},
		{"0 * * * *", york, "2040-12-31T22:30:00Z", "2040-12-31T18:00:00-05:00 2040-12-31T19:00:00-05:00"},
		{"0 0 29 2 *", "", "2097-01-01T00:00:00Z", "2104-02-29T00:00:00Z"},
		{"0 0 13 * FRI", "utc", "2027-01-08T00:00:00Z", "2027-01-13T00:00:00Z 2027-01-15T00:00:00Z"},
		{"0 0 * * 7", "", "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z 2027-01-10T00:00:00Z"},
		{"0 0 * * 7-7", "", "2027-01-01T00:00:00Z", "2027-01-03T00:00:00Z 2027-01-10T00:00:00Z"},
		{"0 0 * * Sat-Sun", "", "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z 2027-01-03T00:00:00Z 2027-01-09T00:00:00Z"},
		{"0 0 L * *", "", "2028-02-01T00:00:00Z", "2028-02-29T00:00:00Z 2028-03-31T00:00:00Z"},
		{"0 0 LW * *", "", "2027-01-01T00:00:00Z", "2027-01-29T00:00:00Z"},
		{"0 0 * * fri#3", "", "2027-01-01T00:00:00Z", "2027-01-15T00:00:00Z 2027-02-19T00:00:00Z"},
		{"0 0 * * fri#L", "", "2027-01-01T00:00:00Z", "2027-01-29T00:00:00Z"},
		{"\ufeff */20\t0 12 * * *\r\n", " Asia/Tokyo\r\n", "2027-01-01T03:00:00.5Z", "2027-01-01T12:00:20+09:00"},
		{"@every 7h", york, "1970-01-01T06:00:00Z", "1970-01-01T07:00:00Z 1970-01-01T14:00:00Z"},
	} {
		ticks, err := schedule.Cron(c.cron, c.zone)
		require.NoError(t, err)
		tick, err := time.Parse(time.RFC3339, c.after)
		require.NoError(t, err)
		for want := range strings.FieldsSeq(c.want) {
			tick = ticks.After(tick)
			assert.Equal(t, want, tick.Format(time.RFC3339), "%q in %q", c.cron, c.zone)
		}
	}
}

func TestABadSpecIsRefusedByName(t *testing.T) {
	for _, cron := range []string{"61 * * * *", "* * *", "0 0 30 2 *", "*/0 * * * *", ", * * * * *", "0 0 * * funday", "@sometimes", "@triggered", "@every day", "TZ=UTC 0 0 * * *", " "} {
		assert.ErrorContains(t, (&schedule.Spec{Cron: cron, Orchestration: "job"}).Validate(), fmt.Sprintf("%q", cron))
	}
	for _, zone := range []string{"Mars/Olympus", "Local", "localtime", "posix/Asia/Tokyo", "../UTC", "+02:00", "America"} {
		assert.ErrorContains(t, (&schedule.Spec{Cron: "@daily", Zone: zone, Orchestration: "job"}).Validate(), fmt.Sprintf("%q", zone))
	}
	for want, spoil := range map[string]func(*schedule.Spec){
		"either":          func(s *schedule.Spec) { s.Cron = "@daily" },
		"the least is 1s": func(s *schedule.Spec) { s.Every = durable.Duration(time.Millisecond) },
		"limit is 1000":   func(s *schedule.Spec) { s.Every, s.Cron = 0, "@every 1h"+strings.Repeat(" ", 20_000) },
		`"sometimes"`:     func(s *schedule.Spec) { s.Overlap = "sometimes" },
		`"some"`:          func(s *schedule.Spec) { s.CatchUp = "some" },
		`"tick"`:          func(s *schedule.Spec) { s.Tags = map[string]string{"tick": "mine"} },
	} {
		spec := minutely(schedule.Skip, schedule.All)
		spoil(&spec)
		assert.ErrorContains(t, spec.Validate(), want)
	}
	assert.ErrorContains(t, schedule.CheckName("durajet"), "engine's own")
}

// times is an expression as sets, which the oracle reads without the library.
type times struct {
	cron                 string
	minutes, hours, days []int
	elapsed              bool
}

func randomTimes(random *rand.Rand) (x times) {
	list := func(from ...int) (values []int, text string) {
		for range 1 + random.IntN(3) {
			values = append(values, from[random.IntN(len(from))])
		}
		return values, strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",")
	}
	minute, hour, day := "*/15", "*", "*"
	if x.minutes = []int{0, 15, 30, 45}; random.IntN(3) > 0 {
		x.minutes, minute = list(0, 1, 15, 29, 30, 45, 59)
	}
	if random.IntN(4) > 0 {
		x.hours, hour = list(22, 23, 0, 1, 2, 3, 4)
	}
	if random.IntN(4) == 0 {
		x.days, day = list(4, 5, 6, 0, 1)
	}
	x.cron, x.elapsed = minute+" "+hour+" * * "+day, minute == "*/15" || hour == "*"
	return x
}

func (x times) match(clock time.Time) bool {
	return slices.Contains(x.minutes, clock.Minute()) && (x.hours == nil || slices.Contains(x.hours, clock.Hour())) &&
		(x.days == nil || slices.Contains(x.days, int(clock.Weekday())))
}

// oracle watches the wall clock minute by minute. A time of day is due when the clock first reaches or passes it.
func (x times) oracle(from, through time.Time) (due []time.Time) {
	wall := func(t time.Time) time.Time {
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	reached := wall(from)
	for t := from.Add(time.Minute); !t.After(through); t = t.Add(time.Minute) {
		passed := false
		for reached.Before(wall(t)) {
			reached = reached.Add(time.Minute)
			passed = passed || x.match(reached)
		}
		if x.elapsed && x.match(t) || !x.elapsed && passed {
			due = append(due, t)
		}
	}
	return due
}

func TestTicksAgreeWithAWallClockWhereItJumps(t *testing.T) {
	for name, year := range map[string]int{
		"America/New_York": 2027, "Europe/Dublin": 2040, "Pacific/Chatham": 2027, "Antarctica/Troll": 2027, // by two hours
		"America/Santiago": 2027, "America/Havana": 2027, "Africa/Cairo": 2027, "America/Sao_Paulo": 2017, // at midnight
		"Australia/Lord_Howe": 2027, "Pacific/Apia": 2011, // by half an hour, and by a day
	} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		random := rand.New(rand.NewPCG(uint64(len(name)), uint64(year)))
		change := time.Date(year, 1, 2, 0, 0, 0, 0, zone)
		for range 3 {
			_, change = change.ZoneBounds()
			from, through := change.Add(-36*time.Hour), change.Add(36*time.Hour)
			for range 25 {
				x := randomTimes(random)
				ticks, err := schedule.Cron(x.cron, name)
				require.NoError(t, err)
				want := x.oracle(from, through)
				got, err := ticks.Between(from.Add(time.Second), through)
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "%q in %s", x.cron, name)

				after := change.Add(time.Duration(random.Int64N(int64(4*time.Hour))) - 2*time.Hour)
				if at := slices.IndexFunc(want, after.Before); at >= 0 {
					require.WithinDuration(t, want[at], ticks.After(after), 0, "%q in %s after %v", x.cron, name, after)
				}
			}
		}
	}
}
