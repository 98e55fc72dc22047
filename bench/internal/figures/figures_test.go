package figures

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/load"
)

func TestAMeasureIsTheBestMedianOfItsOwnWorkloads(t *testing.T) {
	var record Record
	for sized, rates := range map[string][]float64{
		"retry3:512": {900, 10, 20}, "retry3:2048": {30, 50}, "retry3-local:512": {7}, "seq5:512": {5000},
	} {
		for _, rate := range rates {
			record.Runs = append(record.Runs, Run{Engine: Durajet, Sized: sized, Result: load.Result{PerSecond: rate}})
		}
	}
	for local, want := range map[bool]float64{false: 40, true: 7} {
		best, _ := Retry3.Of(&record, Durajet, local)
		require.Equal(t, want, best)
	}
	_, ran := Retry3.Of(&record, DBOS, false)
	require.False(t, ran)
}

func TestVerdicts(t *testing.T) {
	require.Equal(t, "met", AtLeast(2).Verdict(2))
	require.Equal(t, "MISSED", AtLeast(2).Verdict(1.99))
	require.Equal(t, "met", AtMost(2).Verdict(1))
	require.Equal(t, "MISSED", AtMost(2).Verdict(3))
	require.Equal(t, "MISSED", AtMost(2).Verdict(math.NaN()))
}
