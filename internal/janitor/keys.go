package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// removeKeys removes the strikes of purged runs, and the progress of any run of their instances that is gone.
func (p *Purges) removeKeys(ctx context.Context, gone []*purge) error {
	runs, instances := map[string]bool{}, map[string]bool{}
	for _, r := range gone {
		runs[r.Run], instances[r.Instance] = true, true
	}
	struck := runKeys{}
	err := p.hub.State.Each(ctx, attempt.StrikesKeys+"*.*", func(key *stream.Msg) error {
		if run := runOf(key); runs[run] {
			struck[run] = key.Sequence
		}
		return nil
	})
	return errors.Join(err, struck.remove(ctx, p.hub, attempt.StrikesKeys), removeProgress(ctx, p.hub, func(id string) bool { return instances[id] }))
}

// removeProgress removes the progress whose run is gone, among the instances that are picked.
func removeProgress(ctx context.Context, h *hub.Hub, picked func(id string) bool) error {
	byInstance := map[string]runKeys{}
	err := h.State.Each(ctx, attempt.ProgressKeys+"*.*", func(key *stream.Msg) error {
		if saved, err := codec.Unmarshal[attempt.SavedProgress](key.Data); err == nil && picked(saved.Instance) {
			if byInstance[saved.Instance] == nil {
				byInstance[saved.Instance] = runKeys{}
			}
			byInstance[saved.Instance][runOf(key)] = key.Sequence
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A run is stored before any of its tasks is sent, so one that is missing now will never be there.
	return each(slices.Collect(maps.Keys(byInstance)), atOnce, func(id string) error {
		run, err := history.Load(ctx, h, id)
		switch {
		case errors.Is(err, history.ErrUnreadable):
			return nil
		case err != nil:
			return err
		case run != nil:
			delete(byInstance[id], run.State.Started.Run)
		}
		return byInstance[id].remove(ctx, h, attempt.ProgressKeys)
	})
}

// runKeys is the newest sequence among each run's keys of one kind, which end in <run>.<position>.
type runKeys map[string]uint64

func runOf(key *stream.Msg) string {
	tokens := strings.Split(key.Subject, ".")
	return tokens[len(tokens)-2]
}

func (k runKeys) remove(ctx context.Context, h *hub.Hub, kind string) error {
	for run, seq := range k {
		if events.CheckName("run", run) != nil { // a wildcard would take other runs' keys
			continue
		}
		if err := removeThrough(ctx, h.State.Stream, h.State.Subject(kind+run+".*"), seq); err != nil {
			return err
		}
	}
	return nil
}
