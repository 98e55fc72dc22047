package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/durajet/durajet/internal/wait"
)

const probesPerSecond = 100

// loss is one way to lose a node, and the time within which work must go on.
type loss struct {
	name   string
	role   role
	signal syscall.Signal // with none, the node is cut off
	target time.Duration
}

var losses = []loss{
	{"nothing, for comparison", orchestratorRole, syscall.SIGCONT, 0},
	{"orchestrator, kill -9", orchestratorRole, syscall.SIGKILL, 5 * time.Second},
	{"orchestrator, SIGTERM", orchestratorRole, syscall.SIGTERM, 250 * time.Millisecond},
	{"worker, kill -9", workerRole, syscall.SIGKILL, 10 * time.Second},
	{"NATS leader, kill -9", serverRole, syscall.SIGKILL, 15 * time.Second},
	{"NATS leader, frozen", serverRole, syscall.SIGSTOP, 15 * time.Second},
	{"NATS leader, cut off", serverRole, 0, 15 * time.Second},
}

// measureRecovery sends a steady flow of one-step instances while it takes a node away. The figure is the
// longest that any of them was held up; the node stays away until they have all ended.
func measureRecovery(rounds int, w io.Writer) script {
	return func(ctx context.Context, r *run) error {
		random := rand.New(rand.NewPCG(r.seed, 3))
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		defer table.Flush()
		fmt.Fprintln(table, "loss\tmedian\tworst\ttarget\t")
		for _, l := range losses {
			if l.role == serverRole && r.servers == 1 || !strings.Contains(l.name, r.only) {
				continue
			}
			var delays []time.Duration
			for range rounds {
				victim, err := r.pickVictim(ctx, l.role, random)
				if err != nil {
					return err
				}
				delay, err := r.lose(ctx, l, victim)
				if err != nil {
					return fmt.Errorf("%s: %w", l.name, err)
				}
				r.log.Printf("%s (%v): %v", l.name, victim, delay)
				delays, r.injected[l.name] = append(delays, delay), len(delays)+1
			}
			slices.Sort(delays)
			verdict := "met"
			if l.target == 0 {
				verdict = ""
			} else if delays[rounds-1] > l.target {
				verdict = "MISSED"
			}
			fmt.Fprintf(table, "%s\t%v\t%v\t%v\t%s\n", l.name, delays[rounds/2], delays[rounds-1], l.target, verdict)
		}
		return nil
	}
}

// pickVictim picks the server that leads the history, or any node of another role.
func (r *run) pickVictim(ctx context.Context, of role, random *rand.Rand) (victim node, err error) {
	nodes := r.nodes(of)
	if of != serverRole {
		return nodes[random.IntN(len(nodes))], nil
	}
	err = r.retry(ctx, "find the history's leader", func() error {
		if err := r.checkWhole(ctx); err != nil {
			return err
		}
		info, err := r.hub.History.Info(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(nodes, func(n node) bool { return n.String() == info.Cluster.Leader })
		if i < 0 {
			return errors.New("it has none")
		}
		victim = nodes[i]
		return nil
	})
	return victim, err
}

// checkWhole fails while a server is behind, when the loss of another would be the loss of two.
func (r *run) checkWhole(ctx context.Context) error {
	groups := map[string]*jetstream.ClusterInfo{}
	streams, consumers := r.hub.JS.ListStreams(ctx), r.hub.Tasks.ListConsumers(ctx)
	for info := range streams.Info() {
		groups[info.Config.Name] = info.Cluster
	}
	for info := range consumers.Info() {
		groups[info.Name] = info.Cluster
	}
	for name, group := range groups {
		if group == nil || group.Leader == "" || slices.ContainsFunc(group.Replicas, func(p *jetstream.PeerInfo) bool { return !p.Current }) {
			return fmt.Errorf("%s lacks a leader or a replica", name)
		}
	}
	return errors.Join(streams.Err(), consumers.Err())
}

func (r *run) lose(ctx context.Context, l loss, victim node) (time.Duration, error) {
	var probe job
	if l.role == workerRole {
		probe.Work = 500 * time.Millisecond // so that the worker dies with tasks in hand
	}
	first, span := r.traffic.count(), 3*time.Second+l.target
	var lost time.Time
	var group errgroup.Group
	group.Go(func() error {
		return r.traffic.spread(ctx, int(span.Seconds()*probesPerSecond), span, func() job { return probe })
	})
	group.Go(func() error {
		err := wait.Sleep(ctx, time.Second)
		lost = time.Now()
		if l.signal == 0 {
			return errors.Join(err, r.cut(victim))
		}
		return errors.Join(err, r.signal(victim, l.signal))
	})
	if err := errors.Join(group.Wait(), r.settle(ctx)); err != nil {
		return 0, err
	}

	var longest time.Duration
	_, endedAt := r.watch.snapshot()
	for _, o := range r.traffic.snapshot()[first:] {
		ended, found := endedAt[o.ID]
		if !found {
			return 0, fmt.Errorf("%s did not end while %v was away", o.ID, victim)
		}
		longest = max(longest, min(ended.Sub(o.Sent), ended.Sub(lost))-probe.Work)
	}
	return longest.Round(time.Millisecond), errors.Join(r.bringBack(ctx, victim, l.signal), wait.Sleep(ctx, r.calm(l.role)))
}

func (r *run) bringBack(ctx context.Context, n node, after syscall.Signal) error {
	switch after {
	case syscall.SIGCONT:
		return nil
	case 0:
		return r.mend(n)
	case syscall.SIGSTOP:
		return r.signal(n, syscall.SIGCONT)
	}
	if err := r.until(ctx, n.String()+" has exited", func() bool { return !r.running(n) }); err != nil {
		return err
	}
	return r.startAndAwait(ctx, n)
}
