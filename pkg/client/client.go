// Package client starts instances, raises events, and reads statuses and histories.
//
// What a method writes is on disk when it returns, whether or not an orchestrator is up. Reads need no
// orchestrator either.
package client

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/lookup"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// Errors for errors.Is.
var (
	// ErrNoHub is the error of Open for a hub that does not exist.
	ErrNoHub = hub.ErrNotFound
	// ErrNotFound means that no instance has the id.
	ErrNotFound = lookup.ErrNotFound
	// ErrExists means that the id of a start is taken.
	ErrExists = durable.ErrExists
	// ErrFinished means that the instance has ended and takes no more events.
	ErrFinished = errors.New("the instance has finished")
	// ErrRejected means that a start or an event cannot be used; the error's text says why.
	ErrRejected = lookup.ErrRejected
	// ErrRunning means that the instance has not ended, and so cannot be purged.
	ErrRunning = errors.New("the instance has not ended")
	// ErrUndecided is the error of a purge or an update that is stored, and that no orchestrator has read in time.
	// It may still take effect.
	ErrUndecided = errors.New("stored, not yet decided")
	// ErrFull means that NATS has no room for a write. Repeat the call, with the same id or key, when it has.
	ErrFull = stream.ErrFull
	// ErrBlocked is the error of Result for an instance whose code cannot go on.
	ErrBlocked = errors.New("the instance is blocked")
)

// Client talks to one hub. It is safe for concurrent use; share one, so that writes commit together.
type Client struct {
	hub          *hub.Hub
	partitions   atomic.Int64 // read on the first start, so that a client that only reads does not settle it
	answered     atomic.Int64 // when the latest verdict came
	verdicts     verdicts
	codec        durable.Codec
	interceptors []Interceptor
}

// New returns a client of a hub, and creates the hub if need be.
func New(ctx context.Context, nc *nats.Conn, hubName string, options ...Option) (*Client, error) {
	return connect(ctx, nc, hubName, hub.Options{}, options)
}

// Open returns a client of a hub that exists, or ErrNoHub.
func Open(ctx context.Context, nc *nats.Conn, hubName string, options ...Option) (*Client, error) {
	return connect(ctx, nc, hubName, hub.Options{MustExist: true}, options)
}

func connect(ctx context.Context, nc *nats.Conn, name string, opening hub.Options, options []Option) (*Client, error) {
	h, err := hub.Open(ctx, nc, name, opening)
	if err != nil {
		return nil, err
	}
	c := &Client{hub: h}
	for _, option := range options {
		option(c)
	}
	return c, c.verdicts.listen(h)
}

// Close ends the client's subscription. Closing the connection does that too.
func (c *Client) Close() { c.verdicts.close() }

// Hubs lists the hubs that a connection can see.
func Hubs(ctx context.Context, nc *nats.Conn) ([]string, error) { return hub.List(ctx, nc) }

// Hub is the hub's name.
func (c *Client) Hub() string { return c.hub.Name }

// Status sums up an instance. For an id whose start was rejected, the error is ErrRejected and names the cause.
func (c *Client) Status(ctx context.Context, id string) (*events.Status, error) {
	return intercept(ctx, c, Call{Method: "Status", Instance: id}, func(ctx context.Context) (*events.Status, error) {
		return c.decoded(lookup.Status(ctx, c.hub, id))
	})
}

// History returns the events of an instance's current run. One whose start is unread has none.
// Payloads are as they are stored, so with a codec they are encoded; see DecodeHistory.
func (c *Client) History(ctx context.Context, id string) ([]*events.Event, error) {
	return intercept(ctx, c, Call{Method: "History", Instance: id}, func(ctx context.Context) ([]*events.Event, error) {
		history, _, err := lookup.Find(ctx, c.hub, id)
		return history, err
	})
}

// Rejection is a message that could not be used, and why.
type Rejection = mail.Rejection

// Rejected returns the latest rejections, oldest first: the starts that could not be used, and any other
// refusal that no caller was told of. A limit of zero means all.
func (c *Client) Rejected(ctx context.Context, limit int) ([]*Rejection, error) {
	return mail.Rejections(ctx, c.hub, limit)
}
