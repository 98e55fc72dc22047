// Command seeds runs a range of the simulator's seeds on all cores, or traces one.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/sim"
)

func main() {
	from := flag.Uint64("from", 1, "the first seed")
	count := flag.Uint64("count", 1000, "how many seeds to run")
	limit := flag.Int("failures", 10, "stop after this many failures; 0 for never")
	trace := flag.Uint64("trace", 0, "print all that happens under this one seed")
	counts := flag.Bool("counts", false, "print how often each fault struck and each event was stored")
	flag.Parse()
	debug.SetGCPercent(800) // the live heap is tiny

	if *trace != 0 {
		if result := sim.Run(*trace, os.Stdout); result.Violation != nil {
			fmt.Println(result.Violation)
			os.Exit(1)
		}
		return
	}
	began := time.Now()
	summary := sim.RunRange(*from, *count, *limit)
	if *counts {
		for _, name := range slices.Sorted(maps.Keys(summary.Counts)) {
			fmt.Printf("%10d %s\n", summary.Counts[name], name)
		}
	}
	for _, failed := range summary.Failed {
		fmt.Printf("seed %d: %v\n", failed.Seed, failed.Violation)
	}
	if len(summary.Failed) > 0 {
		fmt.Printf("%d failed; -trace %d shows the first\n", len(summary.Failed), summary.Failed[0].Seed)
		os.Exit(1)
	}
	fmt.Printf("seeds %d to %d passed in %v\n", *from, *from+*count-1, time.Since(began).Round(time.Second))
}
