// Command scale shows how Durajet holds up at size, against a target for each figure.
//
//	go run ./scale sleepers   a million instances asleep for a day; also status, history and list among them
//	go run ./scale burst      100,000 timers due at one instant
//	go run ./scale steady     2,000 timers of 200 ms a second, for a minute
//	go run ./scale turns      a turn at event 20,000 against one at event 20, and cold replay
//	go run ./scale soak       ten minutes at full load
//	go run ./scale workers    eight workers against one, with activities of 50 ms
//	go run ./scale backlog    other work beside a backlog of 100,000 tasks
//	go run ./scale cluster    seq5 on three NATS servers, against a yardstick
//
// Each takes its sizes as flags: see its --help. NATS, the orchestrator and the worker are processes with
// default settings, and inherit GOGC. Memory is RSS. A missed target is reported; only an error or a wrong
// result fails the command.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
)

// scenarios declare their flags, call parseFlags, and run.
var scenarios = map[string]func(context.Context){
	"sleepers": sleepers, "burst": burst, "steady": steady, "turns": turns,
	"soak": soak, "workers": workers, "backlog": backlog, "cluster": cluster,
}

func main() {
	rig.Main(func(ctx context.Context) {
		if len(os.Args) < 2 || scenarios[os.Args[1]] == nil {
			rig.Check(fmt.Errorf("usage: scale %s [flags]", strings.Join(slices.Sorted(maps.Keys(scenarios)), "|")))
		}
		scenarios[os.Args[1]](ctx)
	})
}

func parseFlags() {
	rig.Check(flag.CommandLine.Parse(os.Args[2:]))
	if flag.NArg() > 0 {
		rig.Check(errors.New("unexpected argument: see --help"))
	}
	flag.Visit(func(f *flag.Flag) {
		if value := f.Value.String(); value == "0" || value == "0s" || strings.HasPrefix(value, "-") {
			rig.Check(fmt.Errorf("--%s must be above zero", f.Name))
		}
	})
}

// report is a table of figures, some with targets.
type report struct{ *figures.Table }

func newReport() report { return report{figures.NewTable("figure", "value", "target", "")} }

func (r report) note(name string, value float64) { r.Row(name, value, "", "") }

func (r report) judge(name string, value float64, target figures.Bound) {
	r.Row(name, value, target, target.Verdict(value))
}

// change judges after divided by before.
func (r report) change(name string, before, after float64, target figures.Bound) {
	r.judge(fmt.Sprintf("%s, %s to %s: ratio", name, figures.Number(before), figures.Number(after)), after/before, target)
}
