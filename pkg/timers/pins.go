package timers

import (
	"context"

	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// A pin is a recovery timer with no time: it is due whenever the partition changes hands. It stands for
// work that lives only in its owner's memory, however long that lasts, at the cost of two writes.

func (k keys) pins() string { return string(k) + ".pin." }

// Pin makes every later owner of the partition wake the instance, until Unpin.
func (s *Scheduler) Pin(ctx context.Context, instance string) error {
	_, err := s.writeAsOwner(ctx, s.bucket.Put(s.keys.pins()+events.DeriveID(instance), []byte(instance)))
	return err
}

// Unpin removes an instance's pin, if it has one.
func (s *Scheduler) Unpin(ctx context.Context, instance string) error {
	_, err := s.writeAsOwner(ctx, s.bucket.Delete(s.keys.pins()+events.DeriveID(instance)))
	return err
}

// EachPinned visits the partition's pinned instances.
func (s *Scheduler) EachPinned(ctx context.Context, visit func(instance string) error) error {
	return s.bucket.Each(ctx, s.keys.pins()+"*", func(pin *stream.Msg) error { return visit(string(pin.Data)) })
}
