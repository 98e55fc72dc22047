// Command chart draws the figures that compare wrote with --out, a panel of bars for each measure.
//
//	go run ./chart figures.json > performance.svg
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"html/template"
	"os"

	"github.com/durajet/durajet/bench/internal/figures"
	"github.com/durajet/durajet/bench/internal/rig"
)

//go:embed chart.svg.tmpl
var svg string

// The layout, in pixels.
const (
	margin      = 24
	columns     = 2
	panelWidth  = 440
	panelHeader = 44
	panelGap    = 20
	barPitch    = 22
	longestBar  = 220
	footer      = 16
)

var series = []struct {
	label, engine string
	local         bool
	color         string
}{
	{"Durajet", figures.Durajet, false, "#0969da"},
	{"Durajet, local", figures.Durajet, true, "#54aeff"},
	{"DBOS", figures.DBOS, false, "#afb8c1"},
	{"go-workflows", figures.GoWorkflows, false, "#afb8c1"},
	{"durabletask-go", figures.DurableTask, false, "#afb8c1"},
}

type chart struct {
	*figures.Record
	Width, Height int
	Panels        []panel
}

type panel struct {
	*figures.Measure
	X, Y int
	Bars []bar
}

type bar struct {
	Label, Color string
	Value        float64
	Y, Length    int
}

func bars(record *figures.Record, measure *figures.Measure) (bars []bar) {
	var largest float64
	for _, s := range series {
		if value, ran := measure.Of(record, s.engine, s.local); ran {
			bars = append(bars, bar{Label: s.label, Color: s.color, Value: value, Y: panelHeader + len(bars)*barPitch})
			largest = max(largest, value)
		}
	}
	for i := range bars {
		bars[i].Length = max(1, int(bars[i].Value/largest*longestBar))
	}
	return bars
}

func layOut(record *figures.Record) chart {
	c := chart{Record: record, Width: 2*margin + columns*panelWidth}
	top, bottom := 0, margin
	for _, measure := range figures.Measures {
		p := panel{Measure: measure, Bars: bars(record, measure)}
		if len(p.Bars) == 0 {
			continue
		}
		column := len(c.Panels) % columns
		if column == 0 {
			top = bottom
		}
		p.X, p.Y = margin+column*panelWidth, top
		bottom = max(bottom, top+panelHeader+len(p.Bars)*barPitch+panelGap)
		c.Panels = append(c.Panels, p)
	}
	c.Height = bottom + footer + margin
	return c
}

func main() {
	rig.Main(func(context.Context) {
		if len(os.Args) != 2 {
			rig.Check(errors.New("usage: chart FIGURES.json > CHART.svg"))
		}
		var record figures.Record
		rig.Check(json.Unmarshal(rig.Must(os.ReadFile(os.Args[1])), &record))
		c := layOut(&record)
		if len(c.Panels) == 0 {
			rig.Check(errors.New("the figures have none of the workloads that compare runs by default"))
		}
		rig.Check(rig.Must(template.New("").Funcs(template.FuncMap{"number": figures.Number}).Parse(svg)).Execute(os.Stdout, c))
	})
}
