package check

import (
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/schedule"
)

// ticks checks that a tick starts one instance.
type ticks struct {
	prefix  string
	spec    *schedule.Spec
	started []time.Time
}

// Scheduled takes a schedule as it is saved.
func (j *Judge) Scheduled(name string, spec *schedule.Spec) { j.prefix, j.spec = name+"-", spec }

func (j *Judge) noteTick(id string) {
	text, isTick := strings.CutPrefix(id, j.prefix)
	tick, err := time.Parse(time.RFC3339Nano, text)
	if !isTick || err != nil {
		return
	}
	j.Counts["Tick"]++
	switch {
	case slices.ContainsFunc(j.started, tick.Equal):
		j.Fail(Ticks, "%s starts twice", id)
	case j.now().Add(j.skew).Before(tick):
		j.Fail(Ticks, "%s starts early", id)
	}
	j.started = append(j.started, tick)
}

// finishTicks looks for a gap where the schedule's policies skip nothing.
func (j *Judge) finishTicks() {
	if j.spec == nil || j.spec.CatchUp != schedule.All || j.spec.Overlap != schedule.Allow {
		return
	}
	slices.SortFunc(j.started, time.Time.Compare)
	for k := 1; k < len(j.started); k++ {
		if j.started[k].Sub(j.started[k-1]) != time.Duration(j.spec.Every) {
			j.Fail(Ticks, "the tick after %v started nothing", j.started[k-1])
		}
	}
}
