package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

// ErrNoOrchestrator is the error of a query to a hub that has none: only the code can answer one.
var ErrNoOrchestrator = errors.New("the hub has no orchestrator")

const (
	askAgainAfter = 50 * time.Millisecond
	// firstSilence is how long a query may go unanswered before it is taken for lost. It doubles each time.
	firstSilence = 2 * time.Second
)

// Query asks an instance's code a question, and writes nothing. The answer reflects every event that was
// accepted before. A handler's error, or durable.ErrNoHandler, shows through errors.Is and errors.As.
func Query[In, Out any](ctx context.Context, c *Client, id string, query durable.Query[In, Out], input In) (Out, error) {
	return request[In, Out](c, "query "+query.Name(), input, func(payload json.RawMessage) (json.RawMessage, error) {
		return c.query(ctx, id, query.Name(), payload)
	})
}

// QueryJSON is Query by name.
func (c *Client) QueryJSON(ctx context.Context, id, name string, input json.RawMessage) (json.RawMessage, error) {
	return c.requestJSON("query "+name, input, func(payload json.RawMessage) (json.RawMessage, error) {
		return c.query(ctx, id, name, payload)
	})
}

// exchange sends a payload and returns the stored form of its answer.
type exchange func(json.RawMessage) (json.RawMessage, error)

func request[In, Out any](c *Client, what string, input In, ask exchange) (output Out, _ error) {
	payload, err := events.EncodePayload(input)
	if err != nil {
		return output, fmt.Errorf("input of %s: %w", what, err)
	}
	if payload, err = ask(payload); err != nil {
		return output, err
	}
	if output, err = decodeAs[Out](c, payload); err != nil {
		return output, fmt.Errorf("answer to %s: %w", what, err)
	}
	return output, nil
}

func (c *Client) requestJSON(what string, input json.RawMessage, ask exchange) (json.RawMessage, error) {
	payload, err := events.CleanPayload(input)
	if err != nil {
		return nil, fmt.Errorf("input of %s: %w", what, err)
	}
	if payload, err = ask(payload); err != nil {
		return nil, err
	}
	return c.Decode(payload)
}

func (c *Client) query(ctx context.Context, id, name string, input json.RawMessage) (json.RawMessage, error) {
	input, err := events.Seal(c.codec, input)
	if err = cmp.Or(events.CheckInstanceID(id), events.CheckName("query", name), err, mail.CheckQueryPayload(input)); err != nil {
		return nil, err
	}
	body, err := codec.Marshal(&mail.Query{Instance: id, Name: name, Input: input})
	if err != nil {
		return nil, err
	}
	return intercept(ctx, c, Call{"Query", id, name}, func(ctx context.Context) (json.RawMessage, error) {
		ctx, cancel := context.WithTimeout(ctx, verdictPatience)
		defer cancel()
		verdict, err := c.askUntilHeard(ctx, id, body)
		if err == nil {
			verdict, err = checked(verdict)
		}
		if err != nil {
			return nil, fmt.Errorf("query %s: %w", name, err)
		}
		return verdict.Output, nil
	})
}

// askUntilHeard repeats a query that gets no reply, as one to an owner that dies does. A late reply counts too.
func (c *Client) askUntilHeard(ctx context.Context, id string, body []byte) (*mail.Verdict, error) {
	type reply struct {
		verdict *mail.Verdict
		err     error
	}
	first := make(chan reply, 1)
	for silence := firstSilence; ; silence *= 2 {
		go func() {
			verdict, err := c.askOwner(ctx, id, body)
			select {
			case first <- reply{verdict, err}:
			default:
			}
		}()
		select {
		case r := <-first:
			return r.verdict, r.err
		case <-time.After(silence):
		}
	}
}

// askOwner asks until the instance's partition has an owner that answers.
func (c *Client) askOwner(ctx context.Context, id string, body []byte) (*mail.Verdict, error) {
	for doubtful := c.partitions.Load() == 0; ; doubtful = true {
		if doubtful && !c.hub.Served(ctx) {
			return nil, ErrNoOrchestrator
		}
		partitions, err := c.partitionCount(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := stream.UnlessDenied(ctx, c.hub.Conn, c.hub.Of(hub.Query), func(ctx context.Context) (*nats.Msg, error) {
			return c.hub.Conn.RequestWithContext(ctx, c.hub.OfPartition(hub.Query, hub.PartitionOf(id, partitions)), body)
		})
		if err == nil && len(reply.Data) > 0 {
			return codec.Unmarshal[mail.Verdict](reply.Data)
		}
		if err != nil && !errors.Is(err, nats.ErrNoResponders) {
			return nil, err
		}
		if err := wait.Sleep(ctx, askAgainAfter); err != nil {
			return nil, err
		}
	}
}
