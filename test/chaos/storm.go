package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/wait"
)

// storm is the chaos run.
func storm(ctx context.Context, r *run) error {
	faults, err := plan(r.settings)
	if err != nil {
		return err
	}
	return r.weather(ctx, faults)
}

// weather starts a share of the instances before the first fault and after each. Neither the faults nor the
// traffic may get far ahead, so each fault meets work however fast the machine is.
func (r *run) weather(ctx context.Context, faults []fault) (err error) {
	begun := make(chan struct{}, 2)
	group, faulting := errgroup.WithContext(ctx)
	for _, of := range []role{serverRole, orchestratorRole, workerRole} {
		own := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.role != of })
		group.Go(func() error { return r.injectInTurn(faulting, own, begun) })
	}
	random := rand.New(rand.NewPCG(r.seed, 2))
	shares, span := len(faults)+1, time.Second
	for _, f := range faults {
		span = max(span, f.end())
	}
	span = span * 4 / 5 // so that traffic that has waited for a slow fault catches up
	for share := 1; ; share++ {
		count := r.instances*share/shares - r.traffic.count()
		err = r.traffic.spread(ctx, count, span/time.Duration(shares), func() job { return randomJob(random) })
		if err != nil || share == shares {
			return errors.Join(err, group.Wait())
		}
		select {
		case <-begun:
		case <-faulting.Done():
			return errors.Join(ctx.Err(), group.Wait())
		}
	}
}

func (r *run) injectInTurn(ctx context.Context, faults []fault, begun chan<- struct{}) error {
	for i, f := range faults {
		pause := r.calm(f.role)
		if i == 0 {
			pause = time.Second
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
		select {
		case begun <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		r.log.Printf("%v; %d started, %d ended", f, r.traffic.count(), r.watch.ended())
		if err := r.inject(ctx, f); err != nil {
			return err
		}
	}
	return nil
}
