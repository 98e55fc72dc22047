package index

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const (
	recentSpan  = 5 * time.Minute
	seriesStep  = 5 * time.Second
	rateSpan    = 10 * time.Second
	maxFailures = 10
	maxFirings  = 4096
)

// tally makes the part of an overview that is about instances.
func (m *model) tally(unread []row, now time.Time) *Overview {
	byPhase, byName := make([]int, len(phases)), make([]int, len(m.names))
	starts, ends, fails := newMeter(now), newMeter(now), newMeter(now)
	failed, _ := phaseIndex(events.Failed)
	blocked, _ := phaseIndex(events.Blocked)
	failures := failureGroups{}
	for _, rows := range [][]row{m.rows, unread} {
		for i := range rows {
			r := &rows[i]
			if events.IsReserved(r.id) {
				continue
			}
			byPhase[r.phase]++
			byName[r.name]++
			if r.phase == failed || r.phase == blocked {
				failures.count(r)
			}
			if r.updated < starts.from {
				continue
			}
			if starts.count(r.created); phases[r.phase].Final() {
				ends.count(r.updated)
			}
			if r.phase == failed {
				fails.count(r.updated)
			}
		}
	}
	overview := &Overview{
		Hub: m.hub.Name, At: now.UTC(), Counts: map[events.Phase]int{}, Names: map[string]int{},
		Starts: starts.rate(), Ends: ends.rate(), Fails: fails.rate(), Timers: m.timers.lateness(now), Failures: failures.commonest(m.table),
	}
	for i, count := range byPhase {
		overview.Counts[phases[i]] = count
		overview.Total += count
	}
	for i, count := range byName {
		if count > 0 {
			overview.Names[m.names[i]] = count
		}
	}
	return overview
}

// meter counts the moments of the recent span.
type meter struct {
	from, lately int64
	series       []int
	latest       int // since lately
}

func newMeter(now time.Time) *meter {
	return &meter{from: now.Add(-recentSpan).UnixNano(), lately: now.Add(-rateSpan).UnixNano(), series: make([]int, recentSpan/seriesStep)}
}

func (m *meter) count(at int64) {
	if at >= m.from {
		m.series[min((at-m.from)/int64(seriesStep), int64(len(m.series)-1))]++ // another machine's clock may be ahead
	}
	if at >= m.lately {
		m.latest++
	}
}

func (m *meter) rate() Rate {
	return Rate{PerSecond: float64(m.latest) / rateSpan.Seconds(), Series: m.series, StepSeconds: int(seriesStep.Seconds())}
}

// particulars are the parts of an error that differ between instances with the same trouble: quoted text, and
// words with a digit.
var particulars = regexp.MustCompile(`"[^"]*"|[\w-]*\d[\w-]*`)

func causeOf(err string) string { return particulars.ReplaceAllLiteralString(err, "#") }

type failureKey struct {
	name  uint32
	phase uint8
	cause string
}

type failureCount struct {
	count  int
	latest *row
}

type failureGroups map[failureKey]*failureCount

func (g failureGroups) count(r *row) {
	key := failureKey{r.name, r.phase, r.more.cause}
	group := g[key]
	if group == nil {
		group = &failureCount{latest: r}
		g[key] = group
	}
	if group.count++; r.seq > group.latest.seq {
		group.latest = r
	}
}

func (g failureGroups) commonest(t *table) []FailureGroup {
	counts := slices.SortedFunc(maps.Values(g), func(a, b *failureCount) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(b.latest.seq, a.latest.seq))
	})
	groups := []FailureGroup{}
	for _, c := range counts[:min(len(counts), maxFailures)] {
		s := t.summary(c.latest)
		groups = append(groups, FailureGroup{Name: s.Name, Phase: s.Phase, Count: c.count, Error: s.Error, Latest: s.ID, LastAt: s.UpdatedAt})
	}
	return groups
}

// firings is a ring of the latest timers that fired.
type firings struct {
	ring [maxFirings]struct {
		at   time.Time
		late time.Duration
	}
	next int
}

func (f *firings) note(at time.Time, late time.Duration) {
	f.ring[f.next].at, f.ring[f.next].late = at, late
	f.next = (f.next + 1) % maxFirings
}

func (f *firings) lateness(now time.Time) Lateness {
	var millis []float64
	for _, firing := range &f.ring {
		if now.Sub(firing.at) <= recentSpan {
			millis = append(millis, float64(firing.late.Microseconds())/1000)
		}
	}
	if len(millis) == 0 {
		return Lateness{}
	}
	slices.Sort(millis)
	return Lateness{Fired: len(millis), MedianMs: millis[len(millis)/2], P99Ms: millis[len(millis)*99/100], MaxMs: slices.Max(millis)}
}
