package main

import (
	"context"
	"flag"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/durajet/durajet/bench/internal/rig"
)

// cluster becomes the command compare, which has all that it takes.
func cluster(ctx context.Context) {
	yardstick := flag.String("yardstick", "", "shell `command` that prints N workflows/s")
	rounds := flag.Int("rounds", 3, "runs of each")
	duration := flag.Duration("duration", 5*time.Second, "of each run of seq5")
	parseFlags()
	compare := rig.Build(ctx, rig.Bench, "./compare", "compare")
	rig.Check(syscall.Exec(compare, []string{
		compare, "--engines", "durajet", "--workloads", "seq5", "--replicas", "3",
		"--rounds", strconv.Itoa(*rounds), "--duration", duration.String(), "--yardstick", *yardstick,
	}, os.Environ()))
}
