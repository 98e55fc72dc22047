package sim

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// Summary is what became of a range of seeds.
type Summary struct {
	Failed []Result // by seed
	Counts map[string]int
}

// RunRange simulates count seeds from first, on all cores. With a limit above zero, it begins no more once so many have failed.
func RunRange(first, count uint64, limit int) Summary {
	var (
		summary = Summary{Counts: map[string]int{}}
		mu      sync.Mutex
		taken   atomic.Uint64
		cores   sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		cores.Go(func() {
			for n := taken.Add(1); n <= count; n = taken.Add(1) {
				result := Run(first+n-1, nil)
				mu.Lock()
				for name, times := range result.Counts {
					summary.Counts[name] += times
				}
				if result.Violation != nil {
					if summary.Failed = append(summary.Failed, result); len(summary.Failed) == limit {
						taken.Store(count)
					}
				}
				mu.Unlock()
			}
		})
	}
	cores.Wait()
	slices.SortFunc(summary.Failed, func(a, b Result) int { return cmp.Compare(a.Seed, b.Seed) })
	return summary
}
