package stream

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/synadia-io/orbit.go/jetstreamext"
)

// CountFrom returns how many messages from seq on match filter, and the first of them. Any replica may answer.
func (s *Stream) CountFrom(ctx context.Context, filter string, seq uint64) (count int, first *Msg, _ error) {
	messages, err := jetstreamext.GetBatch(ctx, s.js, s.Name, 1, jetstreamext.GetBatchSeq(max(seq, 1)), jetstreamext.GetBatchSubject(filter))
	if err == nil {
		for first, err = range messages {
			break
		}
	}
	if errors.Is(err, jetstreamext.ErrNoMessages) || err == nil && first == nil {
		return 0, nil, ctx.Err()
	}
	if err == nil {
		pending := first.Header.Values("Nats-Num-Pending") // GetBatch saw one; the server's follows any of the publisher's
		count, err = strconv.Atoi(pending[len(pending)-1])
	}
	if err != nil {
		return 0, nil, fmt.Errorf("count %s: %w", s.Name, err)
	}
	return count + 1, first, nil
}
