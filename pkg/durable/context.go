package durable

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/durajet/durajet/pkg/events"
)

// Context is an orchestration's handle on the engine. It is not a context.Context, so that handing it to
// I/O does not compile. Use it only in the orchestration's function and in branches made by Go.
type Context struct {
	run   *run
	scope *scope
}

// InstanceID is the instance's id.
func (c *Context) InstanceID() string { return c.run.journal.Instance() }

// Tags returns a copy of the instance's tags.
func (c *Context) Tags() map[string]string {
	tags := make(map[string]string, len(c.run.tags))
	maps.Copy(tags, c.run.tags)
	return tags
}

// Now is the orchestration's clock, in UTC. It stands still between waits, never runs backwards, and
// shows the same times on replay.
func (c *Context) Now() time.Time {
	c.run.haltIfStopped()
	return c.run.journal.Now()
}

// Err is ErrCancelled once the instance, or the branch that c belongs to, is cancelled. Until then it is nil.
func (c *Context) Err() error {
	c.run.haltIfStopped()
	if c.scope.cancelled {
		return ErrCancelled
	}
	return nil
}

// Detached returns a context that no cancellation reaches, for cleaning up.
func (c *Context) Detached() *Context { return &Context{run: c.run, scope: new(scope)} }

// NewID returns a UUID that is the same on replay.
func (c *Context) NewID() string {
	c.run.mustReplay()
	c.run.ids++
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(c.run.journal.Run()+"/"+strconv.Itoa(c.run.ids))).String()
}

// Rand returns random numbers that are the same on replay. They follow from the run's id, so they are no secret.
func (c *Context) Rand() *rand.Rand {
	c.run.mustReplay()
	if c.run.random == nil {
		c.run.random = seeded(c.run.journal.Run())
	}
	return c.run.random
}

func seeded(seed string) *rand.Rand { return rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed)))) }

// Logger returns a logger that names the instance and is silent on replay.
func (c *Context) Logger() *slog.Logger {
	r := c.run
	if r.logger == nil {
		r.logger = slog.New(liveHandler{r.registry.logger.Handler(), r}).With("instance", c.InstanceID())
	}
	return r.logger
}

type liveHandler struct {
	slog.Handler
	run *run
}

func (h liveHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.run.closed && !h.run.journal.Replaying() && h.Handler.Enabled(ctx, level)
}

func (h liveHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return liveHandler{h.Handler.WithAttrs(attrs), h.run}
}

func (h liveHandler) WithGroup(name string) slog.Handler {
	return liveHandler{h.Handler.WithGroup(name), h.run}
}

// SideEffect calls produce once and records its value; replay returns the record. Use it for quick reads
// that cannot fail, such as an environment variable. produce must not use ctx, and can run again if its
// turn is lost in a crash.
func SideEffect[T any](ctx *Context, produce func() T) T {
	r := ctx.run
	var output json.RawMessage
	if !r.closed && !r.journal.Replaying() {
		var err error
		r.liveOnly("the function of a SideEffect", func() { output, err = events.EncodePayload(produce()) })
		if err != nil {
			panic(badPayload("value of a", "side effect", err))
		}
		output = r.seal(output)
	}
	// Decoding the record even the first time makes the value the same as on replay.
	value, err := events.DecodePayload[T](r.open(r.issue(events.SideEffectRecorded, events.Data{Output: output}).Output))
	if err != nil {
		panic(badPayload("value of a", "side effect", err))
	}
	return value
}

// scope is what one cancellation reaches.
type scope struct {
	cancelled   bool
	cancelledAt int
	members     []Awaitable
	interrupted []*promise // the calls that were running when it was cancelled, those of its branches too
	changed     signal
}

func (s *scope) add(member Awaitable) {
	if len(s.members) == cap(s.members) {
		s.members = slices.DeleteFunc(s.members, Awaitable.spent)
		s.members = slices.Grow(s.members, len(s.members)) // so that sweeps stay rare
	}
	s.members = append(s.members, member)
}

func (s *scope) cancel(r *run) {
	if s.cancelled {
		return
	}
	members := s.members
	s.cancelled, s.cancelledAt, s.members = true, r.tick(), nil
	for _, member := range members {
		member.Cancel()
		if p := member.base(); p.scope != nil {
			s.interrupted = append(s.interrupted, p.scope.interrupted...)
		} else if !p.settled {
			s.interrupted = append(s.interrupted, p)
		}
	}
	r.notify(&s.changed)
}
