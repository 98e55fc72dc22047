package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/wait"
)

// leaderLease is how long a leader is sure to be the only one after it has heard from most of its group.
// They elect another after 4 s of silence at the earliest.
const leaderLease = 3500 * time.Millisecond

// ErrNoQuorum means that no leader of a stream can be reached that most of its servers follow.
var ErrNoQuorum = errors.New("no leader is in touch with most of the stream's servers")

// quorum keeps reads away from a leader that has been replaced. A server that is cut off from the others
// goes on answering its own clients as the leader for up to 20 s, with what it knew before.
type quorum struct {
	asking chan struct{}
	lease  atomic.Pointer[lease]
}

type lease struct {
	until      time.Time
	reconnects uint64 // it says nothing about what another server would answer
}

// AwaitQuorum returns once a read that begins now is sure to see every acknowledged write. On a cluster that
// costs a request every few seconds.
func (s *Stream) AwaitQuorum(ctx context.Context) error {
	if s.quorum == nil || s.hasLease() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	select {
	case s.quorum.asking <- struct{}{}:
		defer func() { <-s.quorum.asking }()
	case <-ctx.Done():
	}
	for !s.hasLease() {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("%w: %w", ErrNoQuorum, err)
		}
		granted, err := insist(ctx, s.askForLease)
		if err != nil && ctx.Err() == nil {
			return err
		}
		if s.quorum.lease.Store(granted); !s.hasLease() {
			wait.For(ctx, 100*time.Millisecond)
		}
	}
	return nil
}

func (s *Stream) hasLease() bool {
	held := s.quorum.lease.Load()
	return held != nil && time.Now().Before(held.until) && held.reconnects == s.js.Conn().Stats().Reconnects
}

// askForLease returns nil if the stream has no leader, or one that has not heard from enough of its group.
func (s *Stream) askForLease(ctx context.Context) (*lease, error) {
	asked, reconnects := time.Now(), s.js.Conn().Stats().Reconnects
	reply, err := s.request(ctx, "STREAM.INFO.", nil)
	if err != nil {
		return nil, err
	}
	info, err := codec.Unmarshal[struct {
		Error  *jetstream.APIError `json:"error"`
		Config struct {
			Replicas int `json:"num_replicas"`
		} `json:"config"`
		Cluster struct {
			Leader    string `json:"leader"`
			Followers []struct {
				SilentNanos int64 `json:"active"` // zero if it was never heard
			} `json:"replicas"`
		} `json:"cluster"`
	}](reply.Data)
	switch {
	case err != nil:
		return nil, err
	case info.Error != nil:
		return nil, info.Error
	}
	silences := []int64{0} // the leader's own
	for _, follower := range info.Cluster.Followers {
		if follower.SilentNanos > 0 {
			silences = append(silences, follower.SilentNanos)
		}
	}
	slices.Sort(silences)
	if majority := info.Config.Replicas / 2; info.Cluster.Leader != "" && majority < len(silences) {
		return &lease{asked.Add(leaderLease - time.Duration(silences[majority])), reconnects}, nil
	}
	return nil, nil
}
