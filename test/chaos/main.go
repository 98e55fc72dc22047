// Command chaos runs instances on real processes while it breaks those processes, and then checks the
// guarantees of docs/reliability.md. With -recovery it measures how long each kind of loss holds work up,
// and with -rate it overloads them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/durajet/durajet/internal/service"
)

// settings say what to run, and on what.
type settings struct {
	seed              uint64
	instances, faults int
	rate              int    // starts a second of a flood
	only              string // names of faults, with commas between
	compose           bool
	servers           int
	embedded          bool // the one local server is that of pkg/embedded
	diskMB            int
	storageMB         int // JetStream's own limit on local servers; zero leaves it to them
	serverCalm        time.Duration
	patience          time.Duration
	dir               string // takes the servers' data, the logs and the ledger
	log               *log.Logger
}

func main() {
	becomeNode()
	s := settings{log: log.New(os.Stderr, "", log.Ltime|log.Lmicroseconds)}
	flag.Uint64Var(&s.seed, "seed", 1, "picks the instances and the faults")
	flag.IntVar(&s.instances, "instances", 2000, "how many instances to start")
	flag.IntVar(&s.faults, "faults", 30, "how many faults to inject")
	flag.StringVar(&s.only, "only", "", "inject only these faults, with commas between: "+strings.Join(faultNames(), ", ")+
		"; with -recovery, the losses whose names contain this")
	flag.BoolVar(&s.compose, "compose", false, "run configs/docker-compose.cluster.yml, not local processes")
	flag.IntVar(&s.servers, "servers", 3, "how many NATS servers to run locally: 1 or 3")
	flag.IntVar(&s.diskMB, "disk-mb", 0, "give each server a tmpfs of this size, and let faults fill it; needs root")
	flag.DurationVar(&s.serverCalm, "nats-calm", 12*time.Second, "how long the servers are left alone after each of their faults")
	flag.DurationVar(&s.patience, "patience", 90*time.Second, "how long no instance may end before the rest count as stuck")
	flag.IntVar(&s.rate, "rate", 0, "start this many instances a second, however far behind the hub is, in place of a chaos run")
	rounds := flag.Int("recovery", 0, "measure the recovery from each kind of loss this many times, in place of a chaos run")
	keep := flag.Bool("keep", false, "keep the logs, the ledger and the histories of a run that passes")
	flag.Parse()

	var err error
	if s.dir, err = os.MkdirTemp("", "durajet-chaos"); err != nil {
		log.Fatal(err)
	}
	s.log.Printf("the logs, the ledger and the histories go to %s", s.dir)
	if err := execute(service.UntilSignal(), s, *rounds); err != nil {
		fmt.Printf("FAIL: %v; see %s\n", err, s.dir)
		os.Exit(1)
	}
	fmt.Println("PASS")
	if !*keep {
		_ = os.RemoveAll(s.dir) // it is a temporary directory
	}
}

func execute(ctx context.Context, s settings, recoveryRounds int) error {
	script := storm
	if recoveryRounds > 0 {
		script = measureRecovery(recoveryRounds, os.Stdout)
	} else if s.rate > 0 && s.instances > 0 {
		random := rand.New(rand.NewPCG(s.seed, 2))
		script = flood(s.instances, s.rate, func() job { return randomJob(random) })
	}
	found, err := perform(ctx, s, script)
	if err != nil {
		return err
	}
	return found.report(os.Stdout)
}
