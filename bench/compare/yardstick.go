package main

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

var yardstickRate = regexp.MustCompile(`(?:^|\s)(\d+(?:\.\d+)?) workflows/s`)

func yardstickTurns() (turns []turn) {
	add := func(command, sized string) {
		if command == "" {
			return
		}
		turns = append(turns, turn{figures.Yardstick, []string{sized}, func(ctx context.Context) []load.Result {
			ctx, cancel := context.WithTimeout(ctx, workloadPatience)
			defer cancel()
			output := bytes.TrimSpace(rig.Output(rig.Command(ctx, "sh", "-c", command)))
			rig.Say("  %s", output)
			rate := yardstickRate.FindSubmatch(output)
			if rate == nil {
				rig.Check(fmt.Errorf("the yardstick %q did not print N workflows/s", command))
			}
			return []load.Result{{PerSecond: rig.Must(strconv.ParseFloat(string(rate[1]), 64)), Unit: "workflows"}}
		}})
	}
	sized := figures.Seq5At512.Workloads[0]
	add(*yardstick, sized)
	add(*localYardstick, figures.Local(sized))
	return turns
}
