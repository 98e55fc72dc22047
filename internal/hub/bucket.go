package hub

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/durajet/durajet/internal/stream"
)

// Bucket is a KV bucket seen as its stream. nats.go's KeyValue can neither join a group commit nor be
// told to read from the leader; `nats kv` reads these buckets all the same.
type Bucket struct {
	*stream.Stream
	prefix string
}

const operationHeader = "KV-Operation"

// bucketConfig allows no rollup, with which a user who may write one key could erase them all.
func bucketConfig(name string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"},
		MaxMsgsPerSubject: 1, DenyDelete: true, AllowMsgTTL: true,
	}
}

// OpenBucket opens one of a hub's buckets.
func OpenBucket(ctx context.Context, js jetstream.JetStream, name string) (*Bucket, error) {
	s, err := stream.Open(ctx, js, "KV_"+name)
	return &Bucket{s, "$KV." + name + "."}, err
}

// Subject is the subject of a key, or of a pattern of keys.
func (b *Bucket) Subject(key string) string { return b.prefix + key }

// Put is the message that sets a key.
func (b *Bucket) Put(key string, value []byte) *nats.Msg {
	return &nats.Msg{Subject: b.Subject(key), Data: value, Header: nats.Header{}}
}

// Delete is the message that removes a key. It expires, so that nothing stays behind.
func (b *Bucket) Delete(key string) *nats.Msg {
	return &nats.Msg{Subject: b.Subject(key), Header: nats.Header{operationHeader: {"PURGE"}, jetstream.MsgTTLHeader: {"1s"}}}
}

// Get returns a key's value and revision, or nil and zero.
func (b *Bucket) Get(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	msg, err := b.Last(ctx, b.Subject(key))
	if msg == nil || isDeletion(msg) {
		return nil, 0, err
	}
	return msg.Data, msg.Sequence, nil
}

// Each visits the keys that match a pattern, in the order in which they were set.
func (b *Bucket) Each(ctx context.Context, pattern string, visit func(*stream.Msg) error) error {
	return b.Scan(ctx, b.Subject(pattern), 1, func(msg *stream.Msg) error {
		if isDeletion(msg) {
			return nil
		}
		return visit(msg)
	})
}

func isDeletion(msg *stream.Msg) bool { return msg.Header.Get(operationHeader) != "" }

// Guard makes the server refuse msg unless seq is the last sequence of its subject.
func Guard(msg *nats.Msg, seq uint64) *nats.Msg {
	msg.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(seq, 10))
	return msg
}
