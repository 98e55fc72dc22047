package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
	"github.com/durajet/durajet/internal/load"
)

// workloadPatience bounds a workload on an engine whose client cannot be interrupted.
const workloadPatience = 5 * time.Minute

var engines = map[string]struct {
	driver string
	// serve starts the engine's server, and returns what its driver takes as --store.
	serve func(context.Context, *rig.Site) string
}{
	figures.Durajet:     {"durajet", serveNATS},
	figures.DBOS:        {"dbos", servePostgres},
	figures.GoWorkflows: {"goworkflows", serveRedis},
	figures.DurableTask: {"durabletask", sqliteFile},
}

func engineTurn(ctx context.Context, name string, workloads []load.Workload) turn {
	engine, known := engines[name]
	if !known {
		rig.Check(fmt.Errorf("unknown engine %q: see --help", name))
	}
	program := rig.Build(ctx, rig.Bench, "./engines/"+engine.driver, "drive-"+engine.driver)
	var sized []string
	for _, w := range workloads {
		if w.Local = w.Local && name == figures.Durajet; !slices.Contains(sized, w.String()) {
			sized = append(sized, w.String())
		}
	}
	return turn{name, sized, func(ctx context.Context) []load.Result {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(len(sized))*(*duration+workloadPatience))
		defer cancel()
		site := rig.NewSite()
		defer site.Close()
		args := []string{"--store", engine.serve(ctx, site), "--duration", duration.String()}
		if name == figures.Durajet {
			args = append(args, "--cpuprofile", *cpuProfile)
		}
		lines := json.NewDecoder(bytes.NewReader(rig.Output(rig.Command(ctx, program, append(args, sized...)...))))
		results := make([]load.Result, len(sized))
		for i := range results {
			rig.Check(lines.Decode(&results[i]))
		}
		return results
	}}
}
