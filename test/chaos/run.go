package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/internal/connect"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/service"
	"github.com/durajet/durajet/internal/wait"
	"github.com/durajet/durajet/pkg/client"
)

// run is a deployment, the traffic sent to it, and what was done to it.
type run struct {
	settings
	backend
	hub     *hub.Hub
	traffic *traffic
	watch   *watch

	mu       sync.Mutex
	injected map[string]int
	freezes  []freeze
	deaths   []string
}

// script starts instances and injects faults. It leaves every node running.
type script func(context.Context, *run) error

// perform runs a script on a new deployment, lets the instances end, and gathers the evidence.
func perform(ctx context.Context, s settings, play script) (_ *evidence, err error) {
	if s.servers != 3 && (s.servers != 1 || s.compose) {
		return nil, errors.New("-servers must be 3, or 1 without -compose")
	}
	r := &run{settings: s, backend: newLocal(s), injected: map[string]int{}}
	if s.compose {
		r.backend = newCompose(s)
	}
	unmount, err := s.mountDisks()
	defer func() { err = errors.Join(err, r.down(), unmount()) }()
	if err := errors.Join(err, createLedger(s.ledgerPath())); err != nil {
		return nil, err
	}
	if err := r.up(); err != nil {
		return nil, err
	}
	for _, n := range s.allNodes() {
		if err := r.awaitReady(ctx, n, 1); err != nil {
			return nil, err
		}
	}
	quiet := slog.New(slog.DiscardHandler)
	nc, err := connect.Patiently(ctx, config.Connection{Server: strings.Join(r.urls(), ",")}, "chaos", quiet)
	if err != nil {
		return nil, err
	}
	defer nc.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go service.Roam(ctx, nc, hubName, quiet)
	if err := r.attach(ctx, nc); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := play(ctx, r); err != nil {
		return nil, err
	}
	healed := time.Now()
	r.log.Printf("the faults are over; %d of %d instances have ended", r.watch.ended(), r.traffic.count())
	for _, n := range s.allNodes() {
		if !r.checkAlive(n) {
			err = errors.Join(err, r.start(n))
		}
	}
	if err := errors.Join(err, r.settle(ctx)); err != nil {
		return nil, err
	}
	r.log.Printf("%v with faults, and %v more to settle", healed.Sub(began).Round(time.Second), time.Since(healed).Round(time.Second))
	return r.gather(ctx)
}

func (r *run) attach(ctx context.Context, nc *nats.Conn) error {
	var c *client.Client
	err := r.retry(ctx, "open the hub", func() (err error) {
		if r.hub, err = hub.Open(ctx, nc, hubName, hub.Options{MustExist: true}); err == nil {
			c, err = client.Open(ctx, nc, hubName)
		}
		return err
	})
	if err != nil {
		return err
	}
	if replicas := r.hub.History.CachedInfo().Config.Replicas; replicas != r.servers {
		return fmt.Errorf("the hub has %d replicas on %d servers", replicas, r.servers)
	}
	r.traffic, r.watch = newTraffic(r.settings, r.hub, c), newWatch(ctx, r.hub)
	return nil
}

func (r *run) inject(ctx context.Context, f fault) error {
	for _, n := range f.victims {
		if !r.checkAlive(n) {
			if err := r.start(n); err != nil {
				return err
			}
		}
	}
	if err := f.inject(r, ctx, f); err != nil {
		return fmt.Errorf("%v: %w", f, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.injected[f.name]++
	return nil
}

// checkAlive notes the death of a node that no fault has stopped.
func (r *run) checkAlive(n node) bool {
	if r.running(n) {
		return true
	}
	lines := strings.Split(strings.TrimSpace(r.logOf(n)), "\n")
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deaths = append(r.deaths, fmt.Sprintf("%s ended by itself, saying: %s", n, lines[len(lines)-1]))
	return false
}

func (r *run) noteFreeze(n node, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.freezes = append(r.freezes, freeze{r.process(n), began, time.Now()})
}

func (r *run) stop(ctx context.Context, n node, signal syscall.Signal) error {
	if !r.checkAlive(n) {
		return nil
	}
	if err := r.signal(n, signal); err != nil {
		return err
	}
	return r.until(ctx, n.String()+" has exited", func() bool { return !r.running(n) })
}

func (r *run) startAndAwait(ctx context.Context, n node) error {
	before := r.timesReady(n)
	if err := r.start(n); err != nil {
		return err
	}
	return r.awaitReady(ctx, n, before+1)
}

func (r *run) timesReady(n node) int {
	if n.role == serverRole {
		return strings.Count(r.logOf(n), serverReady)
	}
	return strings.Count(r.logOf(n), string(n.role)+" ready")
}

func (r *run) awaitReady(ctx context.Context, n node, times int) error {
	return r.retry(ctx, "wait for "+n.String(), func() error {
		if r.timesReady(n) >= times {
			return nil
		}
		if !r.checkAlive(n) {
			return errors.Join(errors.New("it has exited"), r.start(n))
		}
		return errors.New("it is not ready")
	})
}

// settle waits until every instance has ended, or none has for too long.
func (r *run) settle(ctx context.Context) error {
	for ended, since := 0, time.Now(); time.Since(since) < r.patience; {
		if now := r.watch.ended(); now > ended {
			ended, since = now, time.Now()
		}
		if ended >= r.traffic.count() && r.traffic.idle() {
			break
		}
		if err := wait.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
