package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/wait"
)

// retry calls try until it succeeds, more and more slowly, for as long as the run's patience lasts.
func (s settings) retry(ctx context.Context, what string, try func() error) error {
	for began, pause := time.Now(), 20*time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := try()
		if err == nil {
			return nil
		}
		if time.Since(began) > s.patience || wait.Sleep(ctx, pause) != nil {
			return fmt.Errorf("%s: %w", what, errors.Join(err, context.Cause(ctx)))
		}
	}
}

func (s settings) until(ctx context.Context, what string, holds func() bool) error {
	return s.retry(ctx, "wait until "+what, func() error {
		if !holds() {
			return errors.New("gave up")
		}
		return nil
	})
}

// each acts on all the nodes at once.
func each(nodes []node, act func(node) error) error {
	var group errgroup.Group
	for _, n := range nodes {
		group.Go(func() error { return act(n) })
	}
	return group.Wait()
}
