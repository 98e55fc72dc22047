package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/attempt"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// removeTasks takes the tasks of purged runs out of their queues, where they would wait for a worker to drop them.
func (p *Purges) removeTasks(ctx context.Context, gone []*purge) error {
	runs, activities := map[string]bool{}, map[string]bool{}
	for _, r := range gone {
		runs[r.Run] = true
		for _, name := range r.Activities {
			activities[name] = true
		}
	}
	return each(slices.Collect(maps.Keys(activities)), 1, func(name string) error {
		return p.clearQueue(ctx, p.hub.Of(hub.Task, name), runs)
	})
}

func (p *Purges) clearQueue(ctx context.Context, subject string, runs map[string]bool) error {
	var (
		front   uint64   // the queue holds nothing else up to here
		behind  []uint64 // the others
		parcels []string
		spared  []*nats.Msg
		blocked bool
	)
	err := p.hub.Tasks.Scan(ctx, subject, 1, func(msg *stream.Msg) error {
		rest, changed := attempt.Without(msg, func(task *events.Event) bool { return runs[task.Run] })
		switch blocked = blocked || !changed; {
		case !changed:
			return nil
		case blocked:
			behind = append(behind, msg.Sequence)
		default:
			front = msg.Sequence
		}
		if parcels = append(parcels, objectsOf(msg)...); rest != nil {
			spared = append(spared, rest)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The rest of a pack is stored again before the pack goes, and parcels go while something still names them.
	if _, err := p.hub.Tasks.Write(ctx, spared...); err != nil {
		return err
	}
	err = each(parcels, atOnce, func(name string) error { return p.hub.Parcels.Delete(ctx, name) })
	if err == nil && front != 0 {
		err = removeThrough(ctx, p.hub.Tasks, subject, front)
	}
	if err != nil {
		return err
	}
	return each(behind, atOnce, func(seq uint64) error {
		err := p.hub.Tasks.DeleteMsg(ctx, seq)
		if err != nil { // it may have been trimmed meanwhile
			if msg, unknown := p.hub.Tasks.At(ctx, seq); msg != nil || unknown != nil {
				return errors.Join(err, unknown)
			}
		}
		return nil
	})
}
