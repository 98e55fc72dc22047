package flows

import (
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/durajet/durajet/pkg/durable"
)

func ordered(ctx *durable.Context, stock map[string]int, weights map[string]float64) string {
	var names []string
	var text string
	var count int
	var weight float64
	outputs, byCount := map[string]string{}, map[int]string{}

	for name := range stock { // want `^ranging over a map has another order on replay: use slices.Sorted\(maps.Keys\(m\)\)$`
		step.Start(ctx, name)
	}
	for name := range maps.Keys(stock) { // want `^maps.Keys has another order`
		step.Start(ctx, name)
	}
	for name := range stock { // want `ranging over a map`
		outputs[name] = ctx.NewID()
	}
	for name := range stock { // want `ranging over a map`
		text += name
	}
	for _, w := range weights { // want `ranging over a map`
		weight += w
	}
	for name, n := range stock { // want `ranging over a map`
		byCount[n] = name
	}
	for name := range stock { // want `ranging over a map`
		if count++; count < 3 {
			outputs[name] = ""
		}
	}
	for name := range stock { // want `ranging over a map`
		outputs[name] = ""
		break
	}
	for _, n := range stock { // want `ranging over a map`
		if n > 0 {
			text = "some"
		} else {
			text = "none"
		}
	}
	for name := range stock { // want `ranging over a map`
		names = append(names, name)
	}
	step.Start(ctx, names[0])
	slices.Sort(names)
	names = slices.Collect(maps.Keys(stock)) // want `maps.Keys`
	for name := range stock {                // want `ranging over a map`
		return name
	}
	return text
}

func orderless(ctx *durable.Context, stock map[string]int) bool {
	for _, name := range slices.Sorted(maps.Keys(stock)) {
		step.Start(ctx, name)
	}
	for range stock {
		step.Start(ctx, "")
	}
	_ = maps.Collect(maps.All(stock))
	counts := slices.Collect(maps.Values(stock))
	slices.Sort(counts)

	var names []string
	var total, most int
	loud, seen := map[string]string{}, map[int]struct{}{}
	for name, n := range stock {
		if n == 0 {
			delete(stock, name)
			continue
		}
		upper := strings.ToUpper(name)
		names = append(names, upper)
		loud[name] = upper
		seen[n] = struct{}{}
		total += n
		most = max(most, n)
	}
	if len(names) > 1 {
		sort.Strings(names)
	}
	for n := range maps.Values(stock) {
		if n < 0 {
			return false
		}
	}
	return total > most
}
