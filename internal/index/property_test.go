package index_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// world changes a hub's history at random, and knows what a list should then show.
type world struct {
	*testenv.Env
	hub       *hub.Hub
	random    *rand.Rand
	instances map[string]*forged
	epoch     time.Time
}

func pick[T any](w *world, among ...T) T { return among[w.random.IntN(len(among))] }

func (w *world) tags() map[string]string {
	return pick(w, nil, map[string]string{"team": "a"}, map[string]string{"team": "ab", "note": ""}, map[string]string{"team": "a", "note": "x=<y>"})
}

func (w *world) moment() time.Time {
	return w.epoch.Add(time.Duration(w.random.IntN(40)) * time.Second)
}

func (w *world) change() {
	id := fmt.Sprint(pick(w, "order.", "order-", "注文 *"), w.random.IntN(25))
	f := cmp.Or(w.instances[id], &forged{})
	w.instances[id] = f
	fresh := f.ID == "" || f.Phase.Final()
	if f.Phase, f.Error = pick(w, events.Running, events.Running, events.Completed, events.Failed), ""; f.Phase == events.Failed {
		f.Error = fmt.Sprint("card ", w.random.IntN(9), " declined")
	}
	switch {
	case fresh:
		f.ID, f.Name, f.Tags, f.Parent, f.CreatedAt = id, pick(w, "pay", "ship"), w.tags(), pick(w, "", "batch"), w.moment()
		require.NoError(w.T, f.begin(w.Ctx, w.hub))
	case w.random.IntN(4) == 0: // continue-as-new
		require.NoError(w.T, f.begin(w.Ctx, w.hub))
	default:
		require.NoError(w.T, f.advance(w.Ctx, w.hub))
	}
}

// remove takes histories away as retention does, leaving no tombstone.
func (w *world) remove() {
	all := w.expected(client.Filter{})
	for range 3 {
		id := pick(w, all...).ID
		require.NoError(w.T, w.hub.History.Purge(w.Ctx, jetstream.WithPurgeSubject(w.hub.OfInstance(hub.History, id))))
		delete(w.instances, id)
	}
	var oldest *forged
	for _, f := range w.instances {
		if oldest == nil || f.head.RunStart() < oldest.head.RunStart() {
			oldest = f
		}
	}
	if oldest.head.Count == 0 {
		require.NoError(w.T, w.hub.History.Purge(w.Ctx, jetstream.WithPurgeSequence(oldest.head.Seq+1)))
		delete(w.instances, oldest.ID)
	}
}

func (w *world) filter() client.Filter {
	return client.Filter{
		Status: pick(w, "", "", events.Running, events.Failed), Name: pick(w, "", "", "", "pay", "absent"), Tags: pick(w, nil, w.tags()),
		IDPrefix: pick(w, "", "", "order", "order.1", "注"), Limit: pick(w, 0, 7, 20),
		Since: pick(w, time.Time{}, time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC), w.moment()),
		Until: pick(w, time.Time{}, time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), w.moment()),
	}
}

func (w *world) expected(filter client.Filter) []client.Summary {
	list := []client.Summary{}
	for _, f := range w.instances {
		picked := cmp.Or(filter.Status, f.Phase) == f.Phase && cmp.Or(filter.Name, f.Name) == f.Name && strings.HasPrefix(f.ID, filter.IDPrefix) &&
			!f.CreatedAt.Before(filter.Since) && (filter.Until.IsZero() || f.CreatedAt.Before(filter.Until))
		for name, want := range filter.Tags {
			value, has := f.Tags[name]
			picked = picked && has && value == want
		}
		if picked {
			list = append(list, f.Summary)
		}
	}
	slices.SortFunc(list, func(a, b client.Summary) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return list
}

func (w *world) listed(filter client.Filter) []client.Summary {
	list := pages(w.Env, filter)
	for i := range list {
		list[i].UpdatedAt = time.Time{}
	}
	return list
}

func (w *world) check(when string) {
	for range 15 {
		filter := w.filter()
		require.Equal(w.T, w.expected(filter), w.listed(filter), "%s: %+v", when, filter)
	}
	o := overview(w.Env)
	require.Equal(w.T, len(w.instances), o.Total, when)
	require.Len(w.T, w.expected(client.Filter{Status: events.Failed}), o.Counts[events.Failed], when)
}

func TestEveryWayOfListingAgreesWithTheHistory(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := &world{Env: e, hub: openHub(e), random: rand.New(rand.NewPCG(1, 2)), instances: map[string]*forged{}, epoch: time.Now().UTC().Add(-time.Hour)}
	churn := func() {
		for range 120 {
			w.change()
		}
	}
	churn()
	w.check("with no index")

	crash := host(e)
	w.check("from an index built afterwards")
	for range 2 {
		churn()
		w.check("right after changes")
		w.remove()
		e.Until("the index has noticed what was removed", func() bool {
			return reflect.DeepEqual(w.expected(client.Filter{}), w.listed(client.Filter{}))
		})
	}
	require.True(t, overview(e).Indexed)

	crash()
	churn()
	w.remove()
	w.check("after the index crashed")
	host(e)
	w.check("from the next index")

	e.StopServer()
	e.StartServer()
	e.Until("the index is back", func() bool {
		o, err := e.Client.Overview(e.Ctx)
		return err == nil && o.Indexed
	})
	churn()
	w.check("after the server restarted")
}
