package ui

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"

	"github.com/durajet/durajet/pkg/client"
)

// maxOrder is more than anyone types or pastes.
const maxOrder = 4 << 20

// order is what a form of the page sends. Each action reads a few of its fields.
type order struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`  // of the orchestration or event
	Input    string   `json:"input"` // JSON, as it was typed
	Tags     []string `json:"tags"`  // key=value
	Reason   string   `json:"reason"`
	Timer    string   `json:"timer"`
	Children bool     `json:"children"`
	FirstRun string   `json:"firstRun"` // keeps a purge from an instance that has reused the id since the page was drawn
}

type outcome struct {
	ID      string `json:"id"`
	Decided bool   `json:"decided"`
	Purged  int    `json:"purged,omitzero"`
}

func act(h *openHub, r *http.Request) (outcome, error) {
	// No HTML form can send this type, so another site's cannot act even through a browser that hides its origin.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return outcome{}, &refusal{http.StatusUnsupportedMediaType, "the content type must be application/json"}
	}
	var o order
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxOrder))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return outcome{}, &refusal{http.StatusRequestEntityTooLarge, "the page sends at most 4 MiB; the durajet command sends more"}
		}
		return outcome{}, fmt.Errorf("the request's body: %w", err)
	}
	return o.carryOut(r.Context(), h.Client, r.PathValue("action"))
}

func (o order) carryOut(ctx context.Context, c *client.Client, action string) (_ outcome, err error) {
	var receipt client.Receipt
	switch action {
	case "start":
		return o.start(ctx, c)
	case "raise":
		receipt, err = c.RaiseJSON(ctx, o.ID, o.Name, []byte(o.Input))
	case "fire":
		receipt, err = c.FireTimer(ctx, o.ID, o.Timer)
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
		err = &refusal{http.StatusNotFound, fmt.Sprintf("there is no action %q", action)}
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
	return outcome{o.ID, true, count}, err
}
