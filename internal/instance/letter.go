package instance

import (
	"time"

	"github.com/durajet/durajet/internal/mail"
)

// Letter is anything that an instance must attend to.
type Letter struct {
	*mail.Message // the input, if there is one
	Kind          Kind
	Inbox         uint64    // its sequence there
	At            time.Time // when it was stored, or is due
	Claim         *Claim
	Question      *Question
	// Fetched says that its parcel has been read, and Broken why that was of no use.
	Fetched bool
	Broken  error

	// Leave, if set, makes room for another letter of its source.
	Leave func()
	// Cause says that the letter comes again unless Done is called, and so can bring its instance back.
	Cause bool
	// Done acknowledges the letter. With false, the partition was given up first.
	Done func(ok bool)

	verdict  *mail.Verdict // of a turn that may have been stored
	parkedAt time.Time     // when it began to wait for its instance's start
}

// Kind is the sort of a letter.
type Kind int

// The kinds.
const (
	Input    Kind = iota
	Claimed       // a worker asks whether a task should run
	Asked         // a query
	Wake          // the instance is pinned: load it, and try it again if it is blocked
	Restart       // as Wake, and send its volatile work again: the host had no room for some
	HoldIsUp      // a cause has been held for long enough
	Expiry        // events that had been parked for long enough by its time are refused
)

// Question is a query and the way to its caller.
type Question struct {
	*mail.Query
	Respond func(mail.Verdict)
}

// NeedsParcel reports whether the letter's payload is still in the object store.
func (l *Letter) NeedsParcel() bool { return l.Message != nil && l.Object != "" && !l.Fetched }

func (l *Letter) leaveWindow() {
	if l.Leave != nil {
		l.Leave()
		l.Leave = nil
	}
}

// Finish acknowledges letters or, with false, gives them back.
func Finish(ok bool, letters ...*Letter) {
	for _, l := range letters {
		if l.leaveWindow(); l.Done != nil {
			l.Done(ok)
		}
	}
}
