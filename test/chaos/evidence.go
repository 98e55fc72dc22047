package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// evidence is all that the checkers know of a run.
type evidence struct {
	Orders    []order
	Ledger    map[string][]entry  // by instance
	Histories map[string][]record // by instance
	// Sightings are the turns as they were read during the run, and Turns as they were read after it.
	Sightings, Turns map[uint64]sighting
	Injected         map[string]int
	Freezes          []freeze
	Deaths           []string
}

// record is an event, and where and when the server stored its turn.
type record struct {
	*events.Event
	Sequence uint64
	Stored   time.Time
}

type freeze struct {
	Process      string
	Began, Ended time.Time
}

// gather reads the stream itself, not what the engine makes of it. It also saves the turns as text.
func (r *run) gather(ctx context.Context) (*evidence, error) {
	e := &evidence{
		Orders: r.traffic.snapshot(), Histories: map[string][]record{}, Turns: map[uint64]sighting{},
		Injected: r.injected, Freezes: r.freezes, Deaths: r.deaths,
	}
	e.Sightings, _ = r.watch.snapshot()
	file, err := os.Create(filepath.Join(r.dir, "histories.txt"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, next := bufio.NewWriter(file), uint64(1)
	err = r.retry(ctx, "read the histories", func() error {
		return r.hub.History.Scan(ctx, r.hub.Of(hub.History, ">"), next, func(msg *stream.Msg) error {
			batch, err := events.DecodeBatch(msg.Data)
			if err != nil {
				return err
			}
			turn := sightingOf(r.hub, msg)
			for _, event := range batch {
				e.Histories[turn.Instance] = append(e.Histories[turn.Instance], record{event, msg.Sequence, msg.Time})
			}
			e.Turns[msg.Sequence], next = turn, msg.Sequence+1
			_, err = fmt.Fprintf(text, "%s %d %s %v %s\n", turn.Instance, msg.Sequence, msg.Time.Format(time.RFC3339Nano), msg.Header, msg.Data)
			return err
		})
	})
	if err := errors.Join(err, text.Flush()); err != nil {
		return nil, err
	}
	e.Ledger, err = readLedger(r.ledgerPath())
	return e, err
}

// report runs every checker, and fails if one finds something.
func (e *evidence) report(w io.Writer) error {
	faults, runs, violations := 0, 0, 0
	for _, name := range slices.Sorted(maps.Keys(e.Injected)) {
		fmt.Fprintf(w, "%6d %s\n", e.Injected[name], name)
		faults += e.Injected[name]
	}
	for _, entries := range e.Ledger {
		runs += len(entries)
	}
	fmt.Fprintf(w, "%d instances through %d faults: %d turns, %d runs of activities, of which %d repeated an attempt\n",
		len(e.Orders), faults, len(e.Turns), runs, len(e.repeats()))
	for _, c := range checkers {
		found := c.violations(e)
		fmt.Fprintf(w, "%6d %s\n", len(found), c.finds)
		for _, violation := range found[:min(len(found), 10)] {
			fmt.Fprintf(w, "         %s\n", violation)
		}
		violations += len(found)
	}
	if violations > 0 {
		return fmt.Errorf("%d violations", violations)
	}
	return nil
}

// repeats returns the runs of attempts that had run before. A crash, a freeze or a lost connection allows them.
func (e *evidence) repeats() (repeats []entry) {
	for _, entries := range e.Ledger {
		for i, run := range entries {
			if slices.ContainsFunc(entries[:i], func(earlier entry) bool { return earlier.Key == run.Key && earlier.Attempt == run.Attempt }) {
				repeats = append(repeats, run)
			}
		}
	}
	return repeats
}
