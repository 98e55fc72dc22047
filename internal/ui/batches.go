package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/durajet/durajet/internal/bulk"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

const (
	maxBatches    = 8 // that a hub remembers
	batchSample   = 5
	batchPatience = time.Hour
)

// batch is a retry order for many instances. It is counted first, and a confirmation reaches only those counted.
type batch struct {
	id       string
	plan     *bulk.Plan
	begun    atomic.Bool
	progress atomic.Int64
	report   atomic.Pointer[bulk.Report]
}

type batchView struct {
	ID       string       `json:"id"`
	Count    int          `json:"count"`
	Sample   []string     `json:"sample"`
	Progress int64        `json:"progress"`
	Report   *bulk.Report `json:"report,omitzero"` // once it is over
}

func (b *batch) view() batchView {
	view := batchView{b.id, len(b.plan.Instances), []string{}, b.progress.Load(), b.report.Load()}
	for _, picked := range b.plan.Instances[:min(view.Count, batchSample)] {
		view.Sample = append(view.Sample, picked.ID)
	}
	return view
}

func (h *openHub) countBatch(r *http.Request) (none batchView, _ error) {
	o, err := posted[order](r)
	if err == nil {
		err = mail.CheckAction(string(o.Retry))
	}
	if err == nil && o.Retry == events.RetrySupply {
		if _, err = events.CleanPayload([]byte(o.Input)); o.Pick.Activity == "" {
			err = errors.New("name the activity that the result is for")
		}
	}
	if err != nil {
		return none, err
	}
	plan, err := bulk.Pick(r.Context(), h.Client, client.Filter{Name: o.Name}, bulk.Retry(o.retryOrder()))
	if errors.Is(err, context.DeadlineExceeded) {
		return none, &refusal{http.StatusServiceUnavailable, "counting takes too long for the page: name an orchestration, or use durajet retry"}
	} else if err != nil {
		return none, err
	}
	b := &batch{id: rand.Text(), plan: plan}
	h.batches.Add(b.id, b)
	return b.view(), nil
}

// runBatch begins a batch, once however often it is confirmed. It goes on if the page is closed.
func (h *openHub) runBatch(r *http.Request) (none batchView, _ error) {
	o, err := posted[order](r)
	if err != nil {
		return none, err
	}
	b, err := h.findBatch(o.ID)
	if err != nil {
		return none, err
	}
	if !b.begun.Swap(true) {
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), batchPatience)
			defer cancel()
			b.report.Store(b.plan.Run(ctx, h.Client, func() { b.progress.Add(1) }))
		}()
	}
	return b.view(), nil
}

func (h *openHub) batch(r *http.Request) (batchView, error) {
	b, err := h.findBatch(r.FormValue("id"))
	if err != nil {
		return batchView{}, err
	}
	return b.view(), nil
}

func (h *openHub) findBatch(id string) (*batch, error) {
	if b, known := h.batches.Get(id); known {
		return b, nil
	}
	return nil, &refusal{http.StatusGone, "this count is no longer kept; count again"}
}
