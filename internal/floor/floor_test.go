package floor

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
)

func TestTheFloorStopsAtTheOldestOpenMessageAndKeepsOnlyOpenOnes(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), New(hub.Progress{})
	var open []uint64
	tickets := map[uint64]*Ticket{}
	for seq := uint64(1); seq <= 2000; seq++ {
		require.NoError(t, f.Pass(seq, seq, func(ticket *Ticket) error {
			if random.IntN(4) == 0 {
				f.Finish(ticket)
			} else {
				open, tickets[seq] = append(open, seq), ticket
			}
			return nil
		}))
		for len(open) > 0 && random.IntN(7) < 3 {
			at := random.IntN(len(open))
			f.Finish(tickets[open[at]])
			open = slices.Delete(open, at, at+1)
		}
		want := seq
		if len(open) > 0 {
			want = open[0] - 1
		}
		require.Equal(t, hub.Progress{Cursor: want, Routed: want}, f.Value())
		require.Equal(t, len(open), f.open.Len())
	}
}
