package durable

import "github.com/durajet/durajet/pkg/events"

// Patched changes code in place. It is true, and leaves a marker in the history, unless the run had passed
// this point under a build without the patch. A run gets the same answer each time that it asks.
//
//	if ctx.Patched("check-fraud") {
//		// the new steps
//	}
func (c *Context) Patched(name string) bool { return c.patch(name, true) }

// RetirePatch stands in for Patched once no run takes the old branch. It accepts a marker and leaves none,
// so it can be deleted when the runs that have one are over.
func (c *Context) RetirePatch(name string) { c.patch(name, false) }

func (c *Context) patch(name string, mark bool) bool {
	r := c.run
	r.mustReplay()
	patched, asked := r.patches[mustBeName("patch", name)]
	if asked || r.closed {
		return patched
	}
	if patched = mark; r.journal.Replaying() {
		next := r.recorded(events.PatchMarked, 0)
		patched = next != nil && next.Name == name
	}
	if patched {
		r.issue(events.PatchMarked, events.Data{Name: name})
	}
	if r.patches == nil {
		r.patches = map[string]bool{}
	}
	r.patches[name] = patched
	return patched
}
