package ui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"time"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// maxOrder is more than anyone types or pastes.
const maxOrder = 4 << 20

// order is what a form of the page sends. Each action reads a few of its fields.
type order struct {
	ID       string             `json:"id"`
	Name     string             `json:"name"`  // of the orchestration or event
	Input    string             `json:"input"` // JSON, as it was typed
	Tags     []string           `json:"tags"`  // key=value
	Reason   string             `json:"reason"`
	Timer    string             `json:"timer"`
	Children bool               `json:"children"`
	To       time.Time          `json:"to"` // a timer's new time
	Retry    events.RetryAction `json:"retry"`
	Pick     client.RetryPick   `json:"pick"`

	// These keep an action from an instance that has reused the id since the page was drawn, and from a later
	// run, in which a call's number means another call.
	FirstRun string `json:"firstRun"`
	Run      string `json:"run"`
}

type outcome struct {
	ID      string `json:"id"`
	Decided bool   `json:"decided"`
	Purged  int    `json:"purged,omitzero"`
	Ticks   int    `json:"ticks,omitzero"`
}

// form is what the page sends about an instance, a breaker or a schedule.
type form interface {
	carryOut(ctx context.Context, h *openHub, action string) (outcome, error)
}

func act[F form](h *openHub, r *http.Request) (outcome, error) {
	sent, err := posted[F](r)
	if err != nil {
		return outcome{}, err
	}
	return sent.carryOut(r.Context(), h, r.PathValue("action"))
}

func noAction(name string) error {
	return &refusal{http.StatusNotFound, fmt.Sprintf("there is no action %q", name)}
}

func posted[F form](r *http.Request) (o F, _ error) {
	// No HTML form can send this type, so another site's cannot act even through a browser that hides its origin.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return o, &refusal{http.StatusUnsupportedMediaType, "the content type must be application/json"}
	}
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxOrder))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return o, &refusal{http.StatusRequestEntityTooLarge, "the page sends at most 4 MiB; the durajet command sends more"}
		}
		return o, fmt.Errorf("the request's body: %w", err)
	}
	return o, nil
}

func (o order) checkCurrent(ctx context.Context, c *client.Client) error {
	if o.FirstRun == "" && o.Run == "" {
		return nil
	}
	status, err := c.Status(ctx, o.ID)
	if err == nil && (o.FirstRun != "" && o.FirstRun != status.FirstRun || o.Run != "" && o.Run != status.Run) {
		return &refusal{http.StatusGone, "a new run has replaced the one that the page showed, so nothing was done"}
	}
	return err
}

func (o order) retryOrder() bulk.RetryOrder {
	return bulk.RetryOrder{Action: o.Retry, Pick: o.Pick, Result: []byte(o.Input)}
}

func (o order) carryOut(ctx context.Context, h *openHub, action string) (_ outcome, err error) {
	c := h.Client
	if err := o.checkCurrent(ctx, c); err != nil {
		return outcome{}, err
	}
	var receipt client.Receipt
	switch action {
	case "start":
		return o.start(ctx, c)
	case "raise":
		receipt, err = c.RaiseJSON(ctx, o.ID, o.Name, []byte(o.Input))
	case "fire":
		receipt, err = c.FireTimer(ctx, o.ID, o.Timer)
	case "move":
		if o.To.IsZero() { // it has passed, and would fire the timer
			return outcome{}, errors.New("the timer's new time is missing")
		}
		receipt, err = c.MoveTimer(ctx, o.ID, o.Timer, o.To)
	case "revoke":
		receipt, err = c.CancelTimer(ctx, o.ID, o.Timer)
	case "retry":
		reached, err := o.retryOrder().Send(ctx, c, o.ID)
		return outcome{ID: o.ID, Decided: reached.Decided}, err
	case "cancel":
		receipt, err = c.Cancel(ctx, o.ID, o.Reason)
	case "terminate":
		receipt, err = c.Terminate(ctx, o.ID, o.Reason)
	case "suspend":
		receipt, err = c.Suspend(ctx, o.ID, o.Reason)
	case "resume":
		receipt, err = c.Resume(ctx, o.ID, o.Reason)
	case "rewind":
		receipt, err = c.Rewind(ctx, o.ID, o.Reason)
	case "purge":
		return o.purge(ctx, c)
	default:
		err = noAction(action)
	}
	return outcome{ID: o.ID, Decided: receipt.Decided}, err
}

func (o order) start(ctx context.Context, c *client.Client) (outcome, error) {
	tags, err := parseTags(o.Tags)
	if err != nil {
		return outcome{}, err
	}
	options := []client.StartOption{client.WithTags(tags)}
	if o.ID != "" {
		options = append(options, client.WithID(o.ID))
	}
	started, err := c.StartJSON(ctx, o.Name, []byte(o.Input), options...)
	if err != nil {
		return outcome{}, err
	}
	return outcome{ID: started.ID, Decided: started.Decided}, nil
}

func (o order) purge(ctx context.Context, c *client.Client) (outcome, error) {
	options := []client.PurgeOption{client.OnlyRun(o.FirstRun)}
	if o.Children {
		options = append(options, client.WithChildren())
	}
	count, err := c.Purge(ctx, o.ID, options...)
	return outcome{ID: o.ID, Decided: true, Purged: count}, err
}
