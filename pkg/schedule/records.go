package schedule

import (
	"slices"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

const maxDetail = 512

func (k *keeper) skip(q queued, reason Reason, detail string) {
	k.skipRange(Record{
		Tick: q.Tick, Through: q.Tick, Count: 1, Timing: k.Spec.Timing(), Skipped: reason, Detail: events.Clip(detail, maxDetail),
	}, q.After)
}

// skipRange records ticks that follow the tick previous, and joins them to a range that ends with that.
func (k *keeper) skipRange(r Record, previous time.Time) {
	if k.SkippedBy == nil {
		k.SkippedBy = map[Reason]int{}
	}
	k.SkippedBy[r.Skipped] += r.Count
	// The log outlives MaxRecords. It gets no Detail, which can quote the input.
	k.ctx.Logger().Info("a schedule skipped ticks", "schedule", k.name, "reason", string(r.Skipped),
		"from", r.Tick.Format(time.RFC3339Nano), "through", r.Through.Format(time.RFC3339Nano), "count", r.Count, "timing", r.Timing.String())
	if at := slices.IndexFunc(k.Records, func(old Record) bool {
		return old.Skipped == r.Skipped && old.Through.Equal(previous) && old.Detail == r.Detail && old.Timing == r.Timing
	}); at >= 0 {
		r.Tick, r.Count = k.Records[at].Tick, r.Count+k.Records[at].Count
		k.Records = slices.Delete(k.Records, at, at+1)
	}
	k.record(r)
}

// record keeps starts and skips apart, so that a schedule that works again does not forget what it skipped.
func (k *keeper) record(r Record) {
	k.Records = append(k.Records, r)
	alike := 0
	for at, old := range slices.Backward(k.Records) {
		if (old.Skipped == "") != (r.Skipped == "") {
			continue
		}
		if alike++; alike > MaxRecords {
			k.Records = slices.Delete(k.Records, at, at+1)
			return
		}
	}
}
