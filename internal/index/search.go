package index

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// place is a point in the order of a list: the newest first, and by id among those created at the same instant.
type place struct {
	created int64
	id      string
}

func (r *row) place() place { return place{r.created, r.id} }

func (p place) compare(q place) int {
	if p.created != q.created {
		return cmp.Compare(q.created, p.created)
	}
	return strings.Compare(p.id, q.id)
}

// cursorAfter names a place and not a row, so a cursor outlives its instance, and works with any index or none.
func cursorAfter(s *Summary) string {
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint64(nil, uint64(s.CreatedAt.UnixNano())), s.ID...))
}

func parseCursor(cursor string) (place, error) {
	if cursor == "" {
		return place{created: math.MaxInt64}, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	if err != nil || len(raw) <= 8 || int64(binary.BigEndian.Uint64(raw)) > math.MaxInt64/2 {
		return place{}, fmt.Errorf("%q is not the cursor of a page", events.Clip(cursor, 64))
	}
	return place{int64(binary.BigEndian.Uint64(raw)), string(raw[8:])}, nil
}

// query is a filter that has been checked.
type query struct {
	Filter
	after        place
	since, until int64
	phase        uint8
	tagBits      uint64
	tagEntries   []string
}

// CheckFilter says why a filter cannot be used.
func CheckFilter(filter Filter) error {
	_, err := compile(filter)
	return err
}

func compile(filter Filter) (*query, error) {
	q := &query{Filter: filter, since: nanos(filter.Since, math.MinInt64), until: nanos(filter.Until, math.MaxInt64)}
	var known bool
	if q.phase, known = phaseIndex(filter.Status); !known && filter.Status != "" {
		return nil, fmt.Errorf("status %q is not one of %v", events.Clip(string(filter.Status), 64), phases)
	}
	if filter.Limit < 0 {
		return nil, errors.New("the limit must not be negative")
	}
	if err := events.CheckTags(filter.Tags); err != nil {
		return nil, err
	}
	for name, value := range filter.Tags {
		entry, bits := tagEntry(name, value)
		q.tagEntries, q.tagBits = append(q.tagEntries, entry), q.tagBits|bits
	}
	var err error
	q.after, err = parseCursor(filter.After)
	return q, err
}

// nanos is UnixNano for any year: Sub stops at the ends of the range, where UnixNano wraps.
func nanos(t time.Time, unset int64) int64 {
	if t.IsZero() {
		return unset
	}
	return int64(t.Sub(time.Unix(0, 0)))
}

func (q *query) picksText(r *row) bool {
	if !strings.HasPrefix(r.id, q.IDPrefix) || events.IsReserved(r.id) && q.Name == "" && !events.IsReserved(q.IDPrefix) {
		return false
	}
	for _, entry := range q.tagEntries {
		if !strings.Contains(string(r.more.tags), entry) {
			return false
		}
	}
	return true
}

// search returns the first page of a query among the table's rows and some others.
func (t *table) search(q *query, others []row) *Page {
	name, named := t.nameSlots[q.Name]
	if q.Name != "" && !named {
		return &Page{Instances: []Summary{}}
	}
	limit := min(cmp.Or(q.Limit, math.MaxInt), len(t.rows)+len(others))
	// One more than the limit shows that there is a next page. Once that many are found, most rows come too late to count.
	var found []*row
	last := place{created: math.MinInt64}
	keepBest := func() {
		slices.SortFunc(found, func(a, b *row) int { return a.place().compare(b.place()) })
		if len(found) > limit {
			found, last = found[:limit+1], found[limit].place()
		}
	}
	for _, rows := range [][]row{others, t.rows} {
		for i := len(rows) - 1; i >= 0; i-- {
			r := &rows[i]
			if r.created < last.created || r.created < q.since || r.created >= q.until || r.created > q.after.created ||
				q.Status != "" && r.phase != q.phase || q.Name != "" && r.name != name || r.tagBits&q.tagBits != q.tagBits {
				continue
			}
			if q.picksText(r) && r.place().compare(q.after) > 0 && r.place().compare(last) < 0 {
				if found = append(found, r); len(found) > 2*limit+64 {
					keepBest()
				}
			}
		}
	}
	keepBest()
	page := &Page{Instances: make([]Summary, len(found))}
	for i, r := range found {
		page.Instances[i] = t.summary(r)
	}
	page.cut(limit)
	return page
}

// cut leaves what is past count, which is at least 1 if there is any, to the next page.
func (p *Page) cut(count int) {
	if len(p.Instances) > count {
		p.Instances, p.Next = p.Instances[:count], cursorAfter(&p.Instances[count-1])
	}
}
