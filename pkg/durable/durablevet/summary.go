package durablevet

import (
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// trace is the way from a call to a hazard.
type trace struct {
	Hazard hazard
	Calls  []string // outermost first
	What   string
	Where  string // the file and line of What
}

func (c *checker) newTrace(pos token.Pos, what string, h hazard) *trace {
	position := c.Fset.Position(pos)
	return &trace{Hazard: h, What: what, Where: fmt.Sprintf("%s:%d", filepath.Base(position.Filename), position.Line)}
}

func (t trace) String() string {
	if len(t.Calls) == 0 {
		return t.What + " " + advice[t.Hazard]
	}
	return fmt.Sprintf("%s → %s (%s) %s", strings.Join(t.Calls, " → "), t.What, t.Where, advice[t.Hazard])
}

// summary is the fact that other packages learn about a function: a trace for each hazard that it reaches.
type summary struct{ Traces []trace }

// AFact implements analysis.Fact.
func (*summary) AFact() {}

// add keeps the shortest trace to each hazard, and reports whether that is t.
func (s *summary) add(t trace) bool {
	i, found := slices.BinarySearchFunc(s.Traces, t.Hazard, func(t trace, h hazard) int { return int(t.Hazard - h) })
	switch {
	case !found:
		s.Traces = slices.Insert(s.Traces, i, t)
	case len(t.Calls) < len(s.Traces[i].Calls):
		s.Traces[i] = t
	default:
		return false
	}
	return true
}

func (u use) traces() []trace {
	if u.direct != nil {
		return []trace{*u.direct}
	}
	traces := slices.Clone(u.callee.Traces)
	for i := range traces {
		traces[i].Calls = slices.Concat([]string{u.name}, traces[i].Calls)
	}
	return traces
}

// summarize passes hazards from callees to callers until nothing changes, which copes with recursion.
func (c *checker) summarize() {
	for changed := true; changed; {
		changed = false
		for _, f := range c.all {
			for _, use := range f.uses {
				for _, t := range use.traces() {
					changed = f.add(t) || changed
				}
			}
		}
	}
	for _, f := range c.all {
		if len(f.Traces) == 0 || !f.object.Exported() || !isFunc(f.object.Type()) {
			continue
		}
		if c.library {
			f.Traces = f.Traces[:1] // the call has to go, and one reason is enough
		}
		c.ExportObjectFact(f.object, &f.summary)
	}
}
