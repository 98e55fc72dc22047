package gate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
)

var noon = time.Date(2030, time.January, 7, 12, 0, 0, 123456789, time.UTC)

func TestAFullQueueRefusesATaskAndStillFitsAPayload(t *testing.T) {
	g, instance := restore(Memory{}), strings.Repeat(`x"`, 128)
	g.hear(noon, &Signal{Op: Trip})
	ask := func(n int) []Admission {
		g.hear(noon, &Signal{Op: Ask, Ticket: Ticket{instance, strconv.Itoa(n), 199_999, noon.Add(time.Hour)}})
		answers, _ := g.advance(noon)
		return answers
	}
	var answers []Admission
	for n := 0; len(answers) == 0; n++ {
		answers = ask(n)
	}
	require.ErrorIs(t, answers[0].Refusal.Failure(), durable.ErrQueueFull)
	payload, err := events.EncodePayload(g.memory())
	require.NoError(t, err)
	assert.Less(t, len(payload)*4/3, events.MaxPayload)

	g.hear(noon, &Signal{Op: Leave, Ticket: Ticket{Task: "20000"}})
	assert.Empty(t, ask(20000), "one that leaves makes room")
}

func TestARepeatedSignalChangesNothing(t *testing.T) {
	g, rules := restore(Memory{}), &events.Gate{AtOnce: 1, Breaker: &events.Breaker{Failures: 2}}
	twice := func(s Signal) (admitted []string) {
		for range 2 {
			g.hear(noon, &s)
			answers, _ := g.advance(noon)
			for _, answer := range answers {
				admitted = append(admitted, answer.Task)
			}
		}
		return admitted
	}
	a, b := Ticket{Instance: "i", Task: "a", Number: 2}, Ticket{Instance: "i", Task: "b", Number: 3}
	assert.Equal(t, []string{"a"}, twice(Signal{Op: Ask, Ticket: a, Rules: rules}))
	assert.Empty(t, twice(Signal{Op: Ask, Ticket: b, Rules: rules}))
	assert.Equal(t, []string{"b"}, twice(Signal{Op: Leave, Ticket: a, Health: Ill, At: noon}))
	assert.Equal(t, 1, g.Streak)
}

func TestAProcessThatSeesAnOutageBeginDoesNotWaitToBeTold(t *testing.T) {
	views, rules := new(Views), &events.Breaker{Failures: 2}
	views.Hear(noon, Notice{"id", Closed})
	for range 2 {
		require.True(t, views.Passes(noon, "id"))
		views.Note(noon, "id", rules, &Signal{Health: Ill})
	}
	views.Hear(noon, Notice{"id", Closed}) // from a gate that is behind
	require.False(t, views.Passes(noon, "id"))

	views.Note(noon, "id", rules, &Signal{Health: Well})
	assert.True(t, views.Passes(noon, "id"))
}

func TestSlowTurnsCostARateLittleAndNeverAddToIt(t *testing.T) {
	const rate, count = 100, 3000
	for _, slowest := range []time.Duration{time.Millisecond, 50 * time.Millisecond, 120 * time.Millisecond} {
		g, random := restore(Memory{}), rand.New(rand.NewPCG(1, 2))
		for n := range count {
			g.hear(noon, &Signal{Op: Ask, Ticket: Ticket{Instance: "i", Task: strconv.Itoa(n), Number: 2}, Rules: &events.Gate{PerSecond: rate}})
		}
		var times []time.Time
		for now := noon; len(times) < count; {
			admissions, wake := g.advance(now)
			times = append(times, slices.Repeat([]time.Time{now}, len(admissions))...)
			now = wake.Add(time.Duration(random.Int64N(int64(slowest))))
		}
		assert.InEpsilon(t, count/rate, times[count-1].Sub(noon).Seconds(), 0.05, "turns of up to %v", slowest)
		for n := 104; n < count; n++ {
			require.GreaterOrEqual(t, times[n].Sub(times[n-104]), time.Second)
		}
	}
}
