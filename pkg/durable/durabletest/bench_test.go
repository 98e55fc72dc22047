package durabletest_test

import (
	"slices"
	"testing"

	"github.com/durajet/durajet/examples"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/durable/durabletest"
)

// eachTest times a whole test, with its cleanup.
func eachTest(b *testing.B, test func(durabletest.T)) {
	b.ReportAllocs()
	for b.Loop() {
		if failure := failureOf(test); failure != "" {
			b.Fatal(failure)
		}
	}
}

func BenchmarkSevenDayApproval(b *testing.B) {
	eachTest(b, func(t durabletest.T) {
		hub := durabletest.New(t, examples.Bindings()...)
		if decision := durabletest.Start(hub, examples.Approval, week).Output(); !decision.Expired || hub.Elapsed() != 7*day {
			t.Fatalf("%+v after %v", decision, hub.Elapsed())
		}
	})
}

func BenchmarkFanOutOf10000(b *testing.B) {
	eachTest(b, func(t durabletest.T) {
		durabletest.Start(durabletest.New(t, examples.Bindings()...), examples.FanOut, slices.Repeat([]string{"a"}, 10_000)).Output()
	})
}

// BenchmarkCheckHistory also shows what a version or a patch adds to a replay.
func BenchmarkCheckHistory(b *testing.B) {
	for name, bindings := range map[string][]durable.Binding{
		"plain":    {Order.Bind(orderV2)},
		"versions": {Order.Version(1).Bind(orderV1), Order.Version(2).Bind(orderV2)},
		"patch":    {Order.Bind(orderPatched)},
	} {
		b.Run(name, func(b *testing.B) {
			exported := durabletest.Start(durabletest.New(b, append(bindings, screen)...), Order, "tea").Export()
			for b.Loop() {
				if err := durabletest.CheckHistory(exported, bindings...); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
