package load

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The workloads that put workflows to sleep. Seq5, Fan100 and Retry3 name the others.
const (
	// Timers has its timers due evenly over the workload's duration.
	Timers = "timers"
	// Burst has its timers due at one instant.
	Burst = "burst"
)

// DefaultDuration is the Duration of a Workload that gives none.
const DefaultDuration = 10 * time.Second

const localSuffix = "-local"

var defaultSizes = map[string]int{Seq5: 512, Fan100: 8, Retry3: 512, Timers: 2000, Burst: 5000}

// Workload says what to run.
type Workload struct {
	Kind string
	// Local asks for steps that run where the workflow does, of an engine that has the choice.
	Local bool
	// Size is how many workflows are in flight or, if they sleep, how many there are.
	Size int
	// Duration is how long new workflows are started, or how long timers keep coming due.
	Duration time.Duration
}

// Names lists the workloads.
func Names() (names []string) {
	for _, kind := range []string{Seq5, Fan100, Retry3, Timers, Burst} {
		names = append(names, kind, kind+localSuffix)
	}
	return names
}

// Parse reads a name with an optional size, such as "burst" or "seq5-local:64".
func Parse(text string) (w Workload, err error) {
	name, size, sized := strings.Cut(text, ":")
	w.Kind, w.Local = strings.CutSuffix(name, localSuffix)
	if w.Size = defaultSizes[w.Kind]; w.Size == 0 {
		return w, fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	if sized {
		if w.Size, err = strconv.Atoi(size); err != nil || w.Size < 1 {
			return w, fmt.Errorf("workload %q: the size must be a number above zero", text)
		}
	}
	return w, nil
}

// Name is the workload's name, without its size.
func (w Workload) Name() string {
	if w.Local {
		return w.Kind + localSuffix
	}
	return w.Kind
}

// String is the form that Parse reads.
func (w Workload) String() string { return w.Name() + ":" + strconv.Itoa(w.Size) }

// Sleeps reports whether the workload measures timers.
func (w Workload) Sleeps() bool { return w.Kind == Timers || w.Kind == Burst }

func (w Workload) duration() time.Duration { return cmp.Or(w.Duration, DefaultDuration) }
