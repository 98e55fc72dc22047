package attempt

import (
	"context"
	"sync"

	"github.com/durajet/durajet/internal/hub"
)

// AnnounceOwner tells every runner that a partition has changed hands. A request that was on its way to the
// old owner gets no answer, and would otherwise wait out its time.
func AnnounceOwner(h *hub.Hub, owner string) error { return Abort(h, []string{owner}) }

// tenures has a context for each owner's subject, which ends when its partition changes hands.
type tenures struct{ current sync.Map }

type tenure struct {
	ctx context.Context
	end context.CancelFunc
}

func (t *tenures) of(owner string) context.Context {
	known, found := t.current.Load(owner)
	if !found {
		ctx, end := context.WithCancel(context.Background())
		known, _ = t.current.LoadOrStore(owner, tenure{ctx, end})
	}
	return known.(tenure).ctx
}

// end reports whether subject is that of an owner that has been asked something.
func (t *tenures) end(subject string) bool {
	known, found := t.current.LoadAndDelete(subject)
	if found {
		known.(tenure).end()
	}
	return found
}
