package hub

import (
	"hash/fnv"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Subjects spells the subjects of one hub. It is their common prefix.
type Subjects string

// SubjectsOf returns the subjects of the hub with this name.
func SubjectsOf(name string) Subjects { return Subjects("durajet." + name + ".") }

// The kinds of subject: the token after the hub's name.
const (
	Start     = "start"
	Raise     = "raise"
	Cancel    = "cancel"
	Terminate = "terminate"
	Suspend   = "suspend"
	Resume    = "resume"
	Rewind    = "rewind"
	Purge     = "purge"
	Update    = "update"
	Fire      = "fire"
	Move      = "move"
	Revoke    = "revoke"
	Retry     = "retry"
	Gate      = "gate"
	Query     = "query"
	Answer    = "answer"
	Result    = "result"
	Inbox     = "inbox"
	History   = "history"
	Task      = "task"
	Rejected  = "rejected"
	Done      = "done"
	API       = "api"
	Owner     = "owner"
	Abort     = "abort"
	Verdict   = "verdict"
	Router    = "router"
	Replica   = "replica"
)

// Of joins tokens, which must be safe in a subject, under the hub's prefix.
func (s Subjects) Of(tokens ...string) string { return string(s) + strings.Join(tokens, ".") }

// OfInstance is the subject of a kind for one instance.
func (s Subjects) OfInstance(kind, id string) string { return string(s) + kind + "." + EncodeID(id) }

// OfPartition is the subject of a kind for one partition.
func (s Subjects) OfPartition(kind string, partition int) string {
	return string(s) + kind + "." + strconv.Itoa(partition)
}

// Split returns the kind of one of the hub's subjects, and the tokens after it as they stand.
func (s Subjects) Split(subject string) (kind, rest string) {
	kind, rest, _ = strings.Cut(strings.TrimPrefix(subject, string(s)), ".")
	return kind, rest
}

// EncodeID turns an instance id into one subject token: every byte outside [A-Za-z0-9_-] becomes %XX.
func EncodeID(id string) string {
	const hex = "0123456789ABCDEF"
	token := make([]byte, 0, len(id))
	for _, b := range []byte(id) {
		if b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' {
			token = append(token, b)
		} else {
			token = append(token, '%', hex[b>>4], hex[b&15])
		}
	}
	return string(token)
}

// DecodeID reads an instance id from a subject. Text that is not valid percent-encoding, such as "50%" or "50%de",
// was typed as it is.
func DecodeID(tokens string) string {
	if id, err := url.PathUnescape(tokens); err == nil && utf8.ValidString(id) {
		return id
	}
	return tokens
}

// PartitionOf says which of count partitions an instance belongs to.
func PartitionOf(id string, count int) int {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(EncodeID(id)))
	return int(hash.Sum32() % uint32(count))
}
