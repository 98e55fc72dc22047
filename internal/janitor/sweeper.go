package janitor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
)

// Sightings is how many sweeps in a row must find an object unused before it goes. An object is stored before the
// message that names it. Its age would not do, because it also grows while its writer cannot reach the hub.
const Sightings = 4

// Sweeper removes what a process left when it died between two writes.
type Sweeper struct {
	hub *hub.Hub
	// earlier and seen count the sightings of what was unused in the last sweep, and is in this one.
	earlier, seen map[string]int
	namedBy       map[string]uint64 // the sequence of the message that names a body
}

// NewSweeper returns the chore for a hub.
func NewSweeper(h *hub.Hub) *Sweeper { return &Sweeper{hub: h} }

// Sweep looks at every object and every saved progress.
func (s *Sweeper) Sweep(ctx context.Context) error {
	s.earlier, s.seen = s.seen, map[string]int{}
	return errors.Join(
		s.sweepStore(ctx, s.hub.Parcels, s.unusedParcels), s.sweepStore(ctx, s.hub.Bodies, s.unusedBodies),
		removeProgress(ctx, s.hub, func(string) bool { return true }))
}

type objects = []*jetstream.ObjectInfo

func (s *Sweeper) sweepStore(ctx context.Context, store *hub.Objects, unusedAmong func(context.Context, objects) (objects, error)) error {
	described, loose, err := store.Inventory(ctx)
	if err != nil {
		return err
	}
	unused, err := unusedAmong(ctx, described)
	if err != nil {
		return err
	}
	for _, object := range unused {
		if s.sighted(store.ChunkSubject(object)) {
			err = errors.Join(err, store.Remove(ctx, object))
		}
	}
	for subject, count := range loose {
		if s.sighted(fmt.Sprint(subject, " ", count)) { // an upload that goes on starts the count again
			err = errors.Join(err, store.Purge(ctx, jetstream.WithPurgeSubject(subject)))
		}
	}
	return err
}

func (s *Sweeper) sighted(key string) (enough bool) {
	s.seen[key] = s.earlier[key] + 1
	return s.seen[key] >= Sightings
}

func (s *Sweeper) unusedParcels(ctx context.Context, parcels objects) (unused objects, _ error) {
	if len(parcels) == 0 {
		return nil, nil
	}
	named, err := s.namedParcels(ctx)
	if err != nil {
		return nil, err
	}
	for _, parcel := range parcels {
		if named[parcel.Name] || hub.CheckParcelName(parcel.Name) != nil {
			continue
		}
		awaited, err := s.isAwaited(ctx, parcel)
		if err != nil {
			return nil, err
		}
		if !awaited {
			unused = append(unused, parcel)
		}
	}
	return unused, nil
}

// namedParcels reads the intake before the inbox, which is the way that messages move.
func (s *Sweeper) namedParcels(ctx context.Context) (map[string]bool, error) {
	h, named := s.hub, map[string]bool{}
	err := h.Intake.Scan(ctx, h.Of(">"), 1, func(raw *stream.Msg) error {
		m, _ := mail.Parse(h.Subjects, raw) // one that is refused has no use for its parcel
		named[m.Object] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = h.Inbox.Scan(ctx, h.Of(hub.Inbox, ">"), 1, func(raw *stream.Msg) error {
		if m, err := codec.Unmarshal[mail.Message](raw.Data); err == nil {
			named[m.Object] = true
		}
		return nil
	})
	return named, errors.Join(err, h.Tasks.Headers(ctx, 1, func(task *stream.Msg) bool {
		named[task.Header.Get(hub.ObjectHeader)] = true
		return true
	}))
}

// isAwaited reports whether a parcel belongs to a task that is open. Its writer may be cut off, and name it yet.
func (s *Sweeper) isAwaited(ctx context.Context, parcel *jetstream.ObjectInfo) (bool, error) {
	task := hub.TaskOf(parcel)
	if task == nil {
		return false, nil
	}
	run, err := loadReadable(ctx, s.hub, task.Instance)
	if run == nil {
		return false, err
	}
	open, _ := run.State.Open(task.Run, task.Position)
	return open != nil, nil
}

func (s *Sweeper) unusedBodies(ctx context.Context, bodies objects) (unused objects, _ error) {
	namedBy, bySubject := map[string]uint64{}, map[string]objects{}
	for _, body := range bodies {
		bySubject[body.Description] = append(bySubject[body.Description], body)
	}
	for subject, bodies := range bySubject {
		var store *stream.Stream
		switch kind, _ := s.hub.Split(subject); kind {
		case hub.History:
			store = s.hub.History
		case hub.Rejected:
			store = s.hub.Rejected
		default:
			continue
		}
		last, err := s.findNames(ctx, store, subject, bodies, namedBy)
		if err != nil {
			return nil, err
		}
		for _, body := range bodies {
			// Until a history moves on, the guard of the turn that would name the body can still hold.
			if namedBy[body.Name] == 0 && (store != s.hub.History || last == nil || last.Time.After(body.ModTime)) {
				unused = append(unused, body)
			}
		}
	}
	s.namedBy = namedBy
	return unused, nil
}

// findNames notes which messages of a subject name its bodies, and returns the last message if it had to read them all.
func (s *Sweeper) findNames(ctx context.Context, store *stream.Stream, subject string, bodies objects, namedBy map[string]uint64) (last *stream.Msg, err error) {
	note := func(msg *stream.Msg) error {
		for _, name := range objectsOf(msg) {
			namedBy[name] = msg.Sequence
		}
		last = msg
		return nil
	}
	for _, body := range bodies {
		if seq := s.namedBy[body.Name]; seq != 0 {
			msg, err := store.At(ctx, seq)
			if err != nil {
				return nil, err
			}
			if msg != nil {
				_ = note(msg)
			}
		}
	}
	if last = nil; slices.ContainsFunc(bodies, func(body *jetstream.ObjectInfo) bool { return namedBy[body.Name] == 0 }) {
		err = store.Scan(ctx, subject, 1, note)
	}
	return last, err
}
