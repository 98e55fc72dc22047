package janitor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
)

const (
	retentionKey = "retention"
	// disputeLasts is how long the longest of differing settings holds once its replica has gone, as it does to restart.
	disputeLasts = 10 * time.Minute
	forEver      = time.Duration(1<<63 - 1)
)

// record is what retention keeps in the hub's state.
type record struct {
	// Cursor is the sequence of the history up to which no finished run is left to remove.
	Cursor uint64 `json:"cursor,omitzero"`
	// Longest is the longest setting, in nanoseconds, when the replicas last differed, at Disputed.
	Longest  int64     `json:"longest,omitzero"`
	Disputed time.Time `json:"disputed,omitzero"`
}

func (r *Retention) loadRecord(ctx context.Context) error {
	value, _, err := r.hub.State.Get(ctx, retentionKey)
	if err != nil {
		return err
	}
	if r.saved, err = codec.Unmarshal[record](value); err != nil {
		r.saved = new(record) // reading from the start is only slower
	}
	r.read, r.known = r.saved.Cursor, r.saved.Cursor
	return nil
}

func (r *Retention) saveRecord(ctx context.Context, next record) error {
	if next == *r.saved {
		return nil
	}
	value, err := codec.Marshal(&next)
	if err == nil {
		_, err = r.hub.State.Write(ctx, r.hub.State.Put(retentionKey, value))
	}
	if err == nil {
		*r.saved = next
	}
	return err
}

// Setting is a replica's answer to a ping: its retention, with zero for none.
func Setting(retention time.Duration) []byte { return []byte(retention.String()) }

// period returns the retention in force, which is the longest that any replica has.
func (r *Retention) period(ctx context.Context) (time.Duration, error) {
	table, err := r.hub.ReadTable(ctx)
	if table == nil || len(table.Members) == 0 {
		return forEver, err
	}
	var settings []time.Duration
	for _, member := range table.Members {
		setting, answered := r.ask(ctx, member)
		if !answered { // it answers again, or soon is no member
			return forEver, nil
		}
		settings = append(settings, setting)
	}
	longest, since := slices.Max(settings), time.Since(r.saved.Disputed)
	if longest != slices.Min(settings) && (since > disputeLasts/10 || int64(longest) > r.saved.Longest) {
		r.log.Warn("orchestrators differ in their retention, so the longest holds", "shortest", slices.Min(settings), "longest", describe(longest))
		return longest, r.saveRecord(ctx, record{r.saved.Cursor, int64(longest), time.Now()})
	}
	if since < disputeLasts {
		return max(longest, time.Duration(r.saved.Longest)), nil
	}
	return longest, nil
}

func (r *Retention) ask(ctx context.Context, member string) (setting time.Duration, answered bool) {
	ctx, cancel := context.WithTimeout(ctx, stream.Timeout)
	defer cancel()
	answer, err := r.hub.Conn.RequestWithContext(ctx, r.hub.Of(hub.Replica, member), nil)
	if err != nil {
		return 0, false
	}
	if setting, _ = time.ParseDuration(string(answer.Data)); setting <= 0 {
		return forEver, true
	}
	return setting, true
}

func describe(period time.Duration) string {
	if period == forEver {
		return "for ever"
	}
	return fmt.Sprint(period)
}
