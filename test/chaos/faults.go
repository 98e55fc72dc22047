package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/durajet/durajet/internal/wait"
)

// faultKind is one way to break the nodes of one role. When inject returns, they are whole again.
type faultKind struct {
	name string
	role role
	all  bool // it hits every node of the role
	// least and most bound how long it lasts, in seconds.
	least, most float64
	inject      func(*run, context.Context, fault) error
}

// An orchestrator loses its partitions after 2.5 s, a worker its tasks after 5 s, and a NATS leader its
// groups after 4 to 9 s.
var faultKinds = []faultKind{
	{"kill-nats", serverRole, false, 1, 10, (*run).kill},
	{"freeze-nats", serverRole, false, 6, 12, (*run).freeze},
	{"cut-nats", serverRole, false, 6, 14, (*run).partition},
	{"roll-nats", serverRole, true, 1, 2, (*run).roll},
	{"kill-all-nats", serverRole, true, 0.5, 4, (*run).kill},
	{"fill-disk", serverRole, false, 2, 5, (*run).fill},
	{"fill-all-disks", serverRole, true, 2, 5, (*run).fill},

	{"kill-orchestrator", orchestratorRole, false, 0, 3, (*run).kill},
	{"freeze-orchestrator", orchestratorRole, false, 3.5, 6, (*run).freeze},
	{"cut-orchestrator", orchestratorRole, false, 3.5, 6, (*run).partition},
	{"roll-orchestrators", orchestratorRole, true, 0, 1, (*run).roll},
	{"kill-all-orchestrators", orchestratorRole, true, 0, 2, (*run).kill},

	{"kill-worker", workerRole, false, 0, 3, (*run).kill},
	{"freeze-worker", workerRole, false, 6, 8, (*run).freeze},
	{"cut-worker", workerRole, false, 6, 8, (*run).partition},
	{"roll-workers", workerRole, true, 0, 0.5, (*run).roll},
}

func faultNames() (names []string) {
	for _, kind := range faultKinds {
		names = append(names, kind.name)
	}
	return names
}

// fault is one entry of a plan.
type fault struct {
	faultKind
	victims []node
	at      time.Duration // from the start of the run, if nothing is late
	lasts   time.Duration
}

// end is about when the victims are whole again.
func (f fault) end() time.Duration {
	if strings.HasPrefix(f.name, "roll-") {
		return f.at + time.Duration(len(f.victims))*(f.lasts+time.Second)
	}
	return f.at + f.lasts
}

func (f fault) String() string {
	return fmt.Sprintf("%s %v for %v", f.name, f.victims, f.lasts.Round(100*time.Millisecond))
}

// calm is how long the nodes of a role are left alone after a fault. The servers get time to elect leaders and
// catch up, or no work would be under way when the next fault comes.
func (s settings) calm(of role) time.Duration {
	return map[role]time.Duration{serverRole: s.serverCalm, orchestratorRole: 2 * time.Second, workerRole: 500 * time.Millisecond}[of]
}

// plan picks the faults. Each role has one at a time, so up to three overlap, and goes through all its kinds
// before it repeats one.
func plan(s settings) ([]fault, error) {
	kinds, err := s.chosenKinds()
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(s.seed, 1))
	freeAt, decks := map[role]time.Duration{}, map[role][]faultKind{}
	var faults []fault
	for range s.faults {
		r := slices.MinFunc(kinds, func(a, b faultKind) int { return int(freeAt[a.role] - freeAt[b.role]) }).role
		if len(decks[r]) == 0 {
			decks[r] = slices.DeleteFunc(slices.Clone(kinds), func(kind faultKind) bool { return kind.role != r })
			random.Shuffle(len(decks[r]), func(i, j int) { decks[r][i], decks[r][j] = decks[r][j], decks[r][i] })
		}
		f := fault{faultKind: decks[r][0], victims: s.nodes(r), at: freeAt[r]}
		if decks[r] = decks[r][1:]; !f.all {
			f.victims = []node{f.victims[random.IntN(len(f.victims))]}
		}
		f.lasts = time.Duration((f.least + random.Float64()*(f.most-f.least)) * float64(time.Second))
		faults, freeAt[r] = append(faults, f), f.end()+s.calm(r)
	}
	return faults, nil
}

func (s settings) chosenKinds() ([]faultKind, error) {
	unfit := func(kind faultKind) bool {
		return s.diskMB == 0 && strings.HasPrefix(kind.name, "fill-") || s.servers == 1 && kind.name == "cut-nats"
	}
	kinds := slices.DeleteFunc(slices.Clone(faultKinds), unfit)
	if s.only == "" {
		return kinds, nil
	}
	var chosen []faultKind
	for name := range strings.SplitSeq(s.only, ",") {
		i := slices.IndexFunc(kinds, func(kind faultKind) bool { return kind.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-only: no fault %q; those that fill a disk need -disk-mb, and cut-nats needs three servers", name)
		}
		chosen = append(chosen, kinds[i])
	}
	return chosen, nil
}

// during breaks the victims, waits for the fault to pass, and repairs them.
func (f fault) during(ctx context.Context, harm, repair func(node) error) error {
	if err := each(f.victims, harm); err != nil {
		return err
	}
	return errors.Join(wait.Sleep(ctx, f.lasts), each(f.victims, repair))
}

func (r *run) kill(ctx context.Context, f fault) error {
	return f.during(ctx, func(n node) error { return r.stop(ctx, n, syscall.SIGKILL) }, r.start)
}

func (r *run) freeze(ctx context.Context, f fault) error {
	began := time.Now()
	defer func() { r.noteFreeze(f.victims[0], began) }()
	return f.during(ctx, func(n node) error { return r.signal(n, syscall.SIGSTOP) }, func(n node) error { return r.signal(n, syscall.SIGCONT) })
}

func (r *run) partition(ctx context.Context, f fault) error { return f.during(ctx, r.cut, r.mend) }

// roll restarts the victims one by one, as a deploy does.
func (r *run) roll(ctx context.Context, f fault) error {
	for _, n := range f.victims {
		if err := r.stop(ctx, n, syscall.SIGTERM); err != nil {
			return err
		}
		if err := r.startAndAwait(ctx, n); err != nil {
			return err
		}
		if err := wait.Sleep(ctx, f.lasts); err != nil {
			return err
		}
	}
	return nil
}

// fill ends with a restart, because a NATS server that has met a full disk writes nothing more until then.
func (r *run) fill(ctx context.Context, f fault) error {
	if c, ok := r.backend.(*compose); ok {
		return f.during(ctx, r.fillDisk, func(n node) error {
			return errors.Join(r.freeDisk(n), r.retry(ctx, "heal "+n.String(), func() error { return c.heal(n) }))
		})
	}
	return f.during(ctx, r.fillDisk, func(n node) error { return r.freeAndRestart(ctx, n) })
}

func (r *run) freeAndRestart(ctx context.Context, n node) error {
	if err := errors.Join(r.freeDisk(n), r.stop(ctx, n, syscall.SIGKILL)); err != nil {
		return err
	}
	return r.start(n)
}
