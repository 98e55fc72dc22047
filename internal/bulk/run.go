package bulk

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/client"
)

// maxErrors bounds the errors that a report spells out.
const maxErrors = 20

// Report says what came of a plan.
type Report struct {
	Matched   int `json:"matched"`
	Done      int `json:"done"`
	Undecided int `json:"undecided"` // stored, and no orchestrator has answered
	Changed   int `json:"changed"`   // left alone, because they had moved on since they were picked
	Failed    int `json:"failed"`
	// Untouched were not reached before an interruption.
	Untouched int `json:"untouched,omitzero"`
	// Errors are those of the first that failed, by id.
	Errors map[string]string `json:"errors,omitempty"`
}

// Run carries a plan out, and calls progress after each instance. One that fails does not stop the others.
// Once ctx ends it begins no more, and sees through those that it has begun, so that the report is true.
func (p *Plan) Run(ctx context.Context, c *client.Client, progress func()) *Report {
	report := &Report{Matched: len(p.Instances), Untouched: len(p.Instances), Errors: map[string]string{}}
	var mu sync.Mutex
	act := func(picked client.Summary) {
		status, err := p.recheck(ctx, c, picked)
		if ctx.Err() != nil {
			return
		}
		var receipt client.Receipt
		if status != nil {
			receipt, err = p.Do(mail.OnlyRun(context.WithoutCancel(ctx), status.FirstRun), c, status)
		}
		mu.Lock()
		defer mu.Unlock()
		report.count(picked.ID, status != nil, receipt, err)
		progress()
	}
	for _, generation := range p.generations() {
		var group errgroup.Group
		group.SetLimit(atOnce)
		for i := 0; i < len(generation) && ctx.Err() == nil; i++ {
			group.Go(func() error { act(generation[i]); return nil })
		}
		_ = group.Wait() // the report has the errors
	}
	return report
}

// generations puts parents before their children. A parent that saw its child terminated would run its code for that failure.
func (p *Plan) generations() (generations [][]client.Summary) {
	ofChildren := map[string]int{}
	for _, s := range slices.Backward(p.Instances) {
		at := ofChildren[s.Parent]
		if ofChildren[s.ID] = at + 1; at == len(generations) {
			generations = append(generations, nil)
		}
		generations[at] = append(generations[at], s)
	}
	return generations
}

func (r *Report) count(id string, tried bool, receipt client.Receipt, err error) {
	switch r.Untouched--; {
	case isMoot(err) || err == nil && !tried:
		r.Changed++
	case errors.Is(err, client.ErrUndecided) || err == nil && !receipt.Decided:
		r.Undecided++
	case err == nil:
		r.Done++
	default:
		if r.Failed++; len(r.Errors) < maxErrors {
			r.Errors[id] = err.Error()
		}
	}
}
