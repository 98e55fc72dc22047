package orchestrator

import (
	"errors"
	"time"

	"github.com/durajet/durajet/internal/instance"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/timers"
)

const (
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = time.Second
)

// serve takes an instance's turns for as long as it has letters, and tries again when one fails.
func (p *partition) serve(i *resident) {
	var letters []*instance.Letter
	for backoff := firstBackoff; ; {
		letters = append(letters, p.instances.collect(i.id)...)
		if len(letters) == 0 && !i.Troubled() && (!i.Continuing() || p.reading.Err() != nil) {
			if p.instances.rest(i) {
				return
			}
			continue
		}
		var err error
		if letters, err = i.Turn(p.working, letters); err == nil {
			p.census.Note(i.id, i.Instance)
			backoff = firstBackoff
			continue
		}
		if errors.Is(err, timers.ErrNotOwner) || errors.Is(err, instance.ErrHandedOver) {
			p.fail(err)
		} else if backoff == maxBackoff {
			p.log.Warn("a turn keeps failing and will be tried again", "instance", i.id, "error", err)
		}
		if !wait.For(p.reading, backoff) {
			instance.Finish(false, letters...) // it stays marked as served, so that nothing overtakes them
			return
		}
		backoff = min(2*backoff, maxBackoff)
	}
}
