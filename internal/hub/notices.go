package hub

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Notice is the kind of subject of lifecycle notices.
const Notice = "notice"

// The bounds of a new hub's notices. A bound in bytes would reserve that much of the server's disk.
const (
	noticeAge   = 7 * 24 * time.Hour
	noticeCount = 5_000_000
)

// NoticeStream is the name of the hub's stream of lifecycle notices.
func (h *Hub) NoticeStream() string { return storeName(h.Name, "NOTICES") }

// createNotices makes the one stream that drops its oldest messages: a consumer that has stopped must not fill the disk.
func (h *Hub) createNotices(ctx context.Context, replicas int) error {
	_, err := h.JS.CreateStream(ctx, jetstream.StreamConfig{
		Name: h.NoticeStream(), Subjects: []string{h.Of(Notice, ">")}, Replicas: replicas,
		MaxAge: noticeAge, MaxMsgs: noticeCount, AllowAtomicPublish: true,
	})
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil
	}
	return err
}
