// Package driver is the part that the programs in engines share. Each holds an engine's client and worker,
// runs workloads on a server that is up, and prints a line of JSON for each:
//
//	PROGRAM --store ADDRESS [--duration D] [--cpuprofile FILE] WORKLOAD[:SIZE]...
package driver

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"runtime/pprof"
	"time"

	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

var (
	store      = flag.String("store", "", "`address` of the engine's server, or its file")
	duration   = flag.Duration("duration", load.DefaultDuration, "how long workflows are started; timers are always due over 10s")
	cpuProfile = flag.String("cpuprofile", "", "write a CPU profile of the workloads to this `file`")
)

const warmUp = 1500 * time.Millisecond

// Main reads the flags and calls open.
func Main(open func(ctx context.Context, store string)) {
	flag.Parse()
	rig.Main(func(ctx context.Context) { open(ctx, *store) })
}

// Drive runs the workloads of the command line. An engine with one kind of step is passed twice.
func Drive(ctx context.Context, dispatched, local load.Engine) error {
	if err := (load.Driver{Engine: dispatched}).WarmUp(ctx, warmUp); err != nil {
		return err
	}
	if *cpuProfile != "" {
		file, err := os.Create(*cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for _, text := range flag.Args() {
		w, err := load.Parse(text)
		if err != nil {
			return err
		}
		driver := load.Driver{Engine: dispatched}
		if w.Local {
			driver.Engine = local
		}
		if !w.Sleeps() {
			w.Duration = *duration
		}
		result, err := driver.Run(ctx, w)
		if err != nil {
			return err
		}
		rig.Say("  %-18s %s", w, result)
		if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
			return err
		}
	}
	return nil
}
