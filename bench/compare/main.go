// Command compare runs Durajet and other engines in alternating rounds, and prints the medians and how
// Durajet stands against its targets.
//
//	go run ./compare --out figures.json
//	go run ./compare --engines durajet --workloads seq5:64 --rounds 1 --cpuprofile cpu.prof
//	go run ./compare --engines durajet --workloads seq5 --replicas 3 --yardstick 'COMMAND'
//
// In each round every engine gets a fresh folder, a server process that syncs every write, and one process
// for its client and worker. DBOS needs Debian's package postgresql, and go-workflows its redis-server. They
// have one kind of step, so they run a workload once, whether it is named with -local, without, or both.
//
// A yardstick is a shell command that prints "N workflows/s". It runs in each round, and stands beside seq5
// at 512 in flight. A missed target is reported; only an error or a wrong result fails the command.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

var (
	engineNames    = flag.String("engines", "durajet,dbos,go-workflows", "`list` of durajet, dbos, go-workflows and durabletask-go")
	workloadNames  = flag.String("workloads", "", "`list` such as seq5:64,fan100-local,burst:1000 (default: all that have targets)")
	rounds         = flag.Int("rounds", 3, "how many times each engine runs")
	duration       = flag.Duration("duration", 3*time.Second, "how long each workload starts workflows; timers are always due over 10s")
	gogc           = flag.Int("gogc", 400, "GOGC of every Go process")
	replicas       = flag.Int("replicas", 1, "NATS servers, and replicas of each stream: 1 or 3")
	yardstick      = flag.String("yardstick", "", "shell `command` to compare seq5 with")
	localYardstick = flag.String("yardstick-local", "", "shell `command` to compare seq5-local with")
	cpuProfile     = flag.String("cpuprofile", "", "write a CPU profile of Durajet's last round, without NATS, to this `file`")
	out            = flag.String("out", "", "write the figures of every round as JSON to this `file`")
)

func main() {
	flag.Parse()
	rig.Main(func(ctx context.Context) {
		if flag.NArg() > 0 || *rounds < 1 || *duration <= 0 || *replicas != 1 && *replicas != 3 {
			rig.Check(errors.New("bad arguments: see --help"))
		}
		workloads, turns := chosenWorkloads(), []turn(nil)
		for name := range strings.SplitSeq(*engineNames, ",") {
			turns = append(turns, engineTurn(ctx, name, workloads))
		}
		turns = append(turns, yardstickTurns()...)
		rig.Check(os.Setenv("GOGC", strconv.Itoa(*gogc)))

		record := &figures.Record{
			Began: time.Now().UTC(), CPU: rig.Must(rig.Must(procfs.NewDefaultFS()).CPUInfo())[0].ModelName, Cores: runtime.NumCPU(),
			Go: runtime.Version(), GOGC: *gogc, Replicas: *replicas, Rounds: *rounds,
		}
		for round := 1; round <= *rounds; round++ {
			for _, t := range turns {
				rig.Say("round %d of %d: %s", round, *rounds, t.engine)
				for i, result := range t.run(ctx) {
					record.Runs = append(record.Runs, figures.Run{Engine: t.engine, Round: round, Sized: t.workloads[i], Result: result})
				}
				save(record)
			}
			turns = append(turns[1:], turns[0]) // so that no engine always comes first
		}
		printMedians(record)
		printTargets(record)
	})
}

// turn is what one engine does in a round. It gives a result for each workload.
type turn struct {
	engine    string
	workloads []string
	run       func(context.Context) []load.Result
}

func chosenWorkloads() (workloads []load.Workload) {
	names := strings.FieldsFunc(*workloadNames, func(r rune) bool { return r == ',' })
	if len(names) == 0 {
		for _, measure := range figures.Measures {
			for _, sized := range measure.Workloads {
				names = append(names, sized, figures.Local(sized))
			}
		}
	}
	for _, name := range names {
		workloads = append(workloads, rig.Must(load.Parse(name)))
	}
	return workloads
}

// save is called after every turn, so that a failure loses none of the earlier figures.
func save(record *figures.Record) {
	if *out != "" {
		rig.Check(os.WriteFile(*out, append(rig.Must(json.MarshalIndent(record, "", "  ")), '\n'), 0o644))
	}
}
