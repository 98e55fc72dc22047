package client_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/orchestrator"
	"github.com/durajet/durajet/pkg/schedule"
)

var (
	scheduleCount    = flag.Int("schedules", 24, "how many schedules go through the outage")
	scheduleInterval = flag.Duration("schedule-interval", 0, "their interval, which must divide a minute; by default 2 s, and longer if the machine cannot keep up")
)

// outagePolicies says what must become of five ticks when NATS is down for the middle three: each is
// Started, Missed, Overlapped or Queued. The instances of skip and replace end only if they are cancelled.
var outagePolicies = []struct {
	overlap schedule.Overlap
	catchUp schedule.CatchUp
	want    string
}{
	{schedule.Allow, schedule.All, "SSSSS"}, {schedule.Allow, schedule.Latest, "SMMSS"}, {schedule.Allow, schedule.None, "SMMMS"},
	{schedule.Queue, schedule.All, "SSSSS"}, {schedule.Queue, schedule.Latest, "SMMSS"}, {schedule.Queue, schedule.None, "SMMMS"},
	{schedule.Skip, schedule.All, "SQQQO"}, {schedule.Skip, schedule.Latest, "SMMOO"}, {schedule.Skip, schedule.None, "SMMMO"},
	{schedule.Replace, schedule.All, "SS(QQQ|SQQ|SSQ|SSS)"}, // each later tick lets one more start
	{schedule.Replace, schedule.Latest, "SMMSS"}, {schedule.Replace, schedule.None, "SMMMS"},
}

// despiteLateness holds even on a machine that is so slow that it misses other ticks too.
var despiteLateness = map[schedule.CatchUp]string{schedule.All: "^[^M?]{5}$", schedule.Latest: "^[^?]MM[^?]{2}$", schedule.None: "^[^?]MMM[^?]$"}

func TestSchedulesFollowTheirPoliciesThroughAnOutage(t *testing.T) {
	t.Parallel()
	intervals := []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second}
	if *scheduleInterval > 0 {
		intervals = []time.Duration{*scheduleInterval}
	}
	var strays map[string]int
	for _, interval := range intervals {
		if !t.Run(interval.String(), func(t *testing.T) { strays = (&outage{Env: testenv.New(t), interval: interval}).run() }) || len(strays) == 0 {
			return
		}
		t.Logf("at %v: %v", interval, strays)
	}
	require.Empty(t, strays)
}

type outage struct {
	*testenv.Env
	interval time.Duration
	origin   time.Time
}

func (o *outage) tick(number int) time.Time { return o.origin.Add(time.Duration(number) * o.interval) }

func (o *outage) each(do func(n int) error) {
	var group errgroup.Group
	group.SetLimit(128)
	for n := range *scheduleCount {
		group.Go(func() error { return do(n) })
	}
	require.NoError(o.T, group.Wait())
}

// run counts the schedules whose ticks went another way than their policy's, by that way.
func (o *outage) run() (strays map[string]int) {
	o.Ctx = o.T.Context()
	o.Orchestrator(orchestrator.Config{Partitions: 4}, orchestrations()...)
	ticks, err := schedule.Every(o.interval)
	require.NoError(o.T, err)
	o.origin = ticks.After(time.Now())
	time.Sleep(time.Until(o.origin)) // so that all are saved between two ticks
	if o.each(o.create); time.Now().After(o.tick(1)) {
		return map[string]int{"the schedules were not saved in time": 1}
	}
	o.T.Logf("%d schedules were ready %v before their first tick", *scheduleCount, time.Until(o.tick(1)).Round(time.Millisecond))

	time.Sleep(time.Until(o.tick(2).Add(-min(o.interval/2, 2*time.Second))))
	o.StopServer()
	if time.Now().After(o.tick(2)) {
		o.origin = time.Time{}
	}
	time.Sleep(time.Until(o.tick(4)))
	if o.StartServer(); o.origin.IsZero() {
		return map[string]int{"the server was not down in time": 1}
	}
	time.Sleep(time.Until(o.tick(5).Add(o.interval / 2)))

	fates := make([]string, *scheduleCount)
	o.each(func(n int) (err error) { fates[n], err = o.settled(n); return err })
	o.T.Logf("all were checked %v after the last tick", time.Since(o.tick(5)).Round(time.Millisecond))
	instances, err := o.Client.Page(o.Ctx, client.Filter{IDPrefix: "s", Limit: 100 * *scheduleCount})
	require.NoError(o.T, err)
	phases := map[string]events.Phase{}
	for _, instance := range instances.Instances {
		phases[instance.ID] = instance.Phase
	}
	strays, counts := map[string]int{}, map[string]int{}
	for n, fate := range fates {
		policy := outagePolicies[n%len(outagePolicies)]
		require.Regexp(o.T, despiteLateness[policy.catchUp], fate, "schedule %d, %v", n, policy)
		for i, letter := range strings.Split(fate, "") {
			phase := phases[schedule.TickID("s"+strconv.Itoa(n), o.tick(i+1))]
			counts[letter]++
			require.True(o.T, letter == "Q" || (letter == "S") == (phase != ""), "tick %d of schedule %d is %s, and its instance %q", i+1, n, letter, phase)
		}
		if !o.follows(n, fate) {
			strays[fmt.Sprint(policy, " went ", fate)]++
		} else if policy.overlap == schedule.Replace {
			require.Equal(o.T, events.Cancelled, phases[schedule.TickID("s"+strconv.Itoa(n), o.tick(1))])
		}
	}
	o.T.Logf("ticks: %v", counts)
	return strays
}

func (o *outage) create(n int) error {
	policy := outagePolicies[n%len(outagePolicies)]
	var minutes []string // ticks stop soon after the fifth, so that checking does not compete with them
	for number := 1; number <= 5; number++ {
		minutes = append(minutes, strconv.Itoa(o.tick(number).UTC().Minute()))
	}
	spec := schedule.Spec{
		Cron:  fmt.Sprintf("*/%d %s * * * *", o.interval/time.Second, strings.Join(minutes, ",")),
		Grace: durable.Duration(o.interval), Overlap: policy.overlap, CatchUp: policy.catchUp, Orchestration: echo.Name(),
	}
	if policy.overlap == schedule.Skip || policy.overlap == schedule.Replace {
		spec.Orchestration = collect.Name()
	}
	_, err := o.Client.SaveSchedule(o.Ctx, "s"+strconv.Itoa(n), spec)
	return err
}

func (o *outage) follows(n int, fate string) bool {
	return regexp.MustCompile("^" + outagePolicies[n%len(outagePolicies)].want + "$").MatchString(fate)
}

// settled waits until a schedule has followed its policy, or has had two more intervals to.
func (o *outage) settled(n int) (string, error) {
	for began := time.Now(); ; time.Sleep(o.interval / 10) {
		d, err := o.Client.Schedule(o.Ctx, "s"+strconv.Itoa(n))
		if err == nil && (o.follows(n, o.fate(d)) || time.Now().After(o.tick(7)) && !strings.Contains(o.fate(d), "?")) {
			return o.fate(d), nil
		}
		if time.Since(began) > testenv.Patience+o.interval {
			return "", errors.Join(err, fmt.Errorf("schedule %d has not dealt with each tick once: %+v", n, d))
		}
	}
}

// fate has a letter for each of the five ticks, or ? for one that is not accounted for exactly once.
func (o *outage) fate(d *schedule.Description) (fate string) {
	letters := map[schedule.Reason]string{schedule.Missed: "M", schedule.Overlapped: "O", schedule.Replaced: "R"}
	for number := 1; number <= 5; number++ {
		tick, found := o.tick(number), ""
		for _, r := range d.Records {
			switch {
			case r.Skipped == "" && r.Tick.Equal(tick):
				found += "S"
			case r.Skipped != "" && !tick.Before(r.Tick) && !tick.After(r.Through):
				found += cmp.Or(letters[r.Skipped], "?")
			}
		}
		for _, queued := range d.Queued {
			if queued.Equal(tick) {
				found += "Q"
			}
		}
		if len(found) != 1 {
			found = "?"
		}
		fate += found
	}
	return fate
}
