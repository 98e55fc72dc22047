package instance

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/durajet/durajet/internal/gate"
	"github.com/durajet/durajet/internal/history"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/pkg/durable"
	"github.com/durajet/durajet/pkg/events"
	"github.com/durajet/durajet/pkg/replay"
)

// maxRuns bounds how often one turn continues as new.
const maxRuns = 256

// turn decides what becomes of an instance's letters. It does no I/O and changes no letter, so a turn
// whose code never returns can be left behind.
type turn struct {
	registry   *durable.Registry
	options    replay.Options
	gates      *gate.Views
	now        time.Time
	stuck      *events.Block // if set, no code is run
	unchecked  bool          // nor is the check of a start's input
	purgedRuns []string
	marked     *history.Refused // see history.Turn.Refused
	roomToPark bool

	began        time.Time // these three are for Stored
	starts       bool
	statusBefore json.RawMessage

	machine      *replay.Machine
	mark         uint64 // see history.Turn.Inbox
	storedLength int
	newRun       bool          // the turn replaces the stored run
	replaced     *replay.State // that run, or the one that was rewound
	runs         int
	opening      []*events.Event // the first inputs of a new run, while they are gathered

	consumed          []*Letter // to acknowledge
	accepted, refused []Decision
	replies           []*mail.Message // to the orchestrations that sent letters
	parked            []*Letter
	rest              []*Letter // for the next turn
	// Either of these ends a turn that stores no event.
	purge, asked *Letter

	needsFence bool // something is answered or dropped, which a stale history must not decide
	closes     bool // a letter is acknowledged for good, so nothing may be left unsent
	mustMark   bool // a refusal could go the other way later; see storeMark
	misfit     bool // a refusal may be this build's fault
	reload     bool // the next letter needs the whole history
	woken      bool
	holdIsUp   bool
}

// changed reports whether there is a turn to store.
func (t *turn) changed() bool {
	return t.newRun || t.opening != nil || t.machine != nil && t.machine.Length > t.storedLength
}

func (t *turn) over() bool {
	return t.purge != nil || t.asked != nil || t.mustMark || t.opening == nil && t.machine != nil && t.machine.Continuing()
}

func (t *turn) run(letters []*Letter) {
	if t.machine != nil {
		t.storedLength, t.statusBefore = t.machine.Length, t.machine.CustomStatus
		t.refuseCode()
		if t.machine.Continuing() {
			t.opening = t.machine.NextRun()
		}
	}
	for len(letters) > 0 && !t.over() {
		if l := letters[0]; !t.fireEarlierTimer(l) {
			if !t.take(l) {
				break
			}
			letters = letters[1:]
		}
		t.continueAsNew()
	}
	if t.opening != nil {
		t.begin(t.opening)
		t.continueAsNew()
	}
	if t.rest = letters; t.machine != nil {
		t.holdDoubtful()
	}
}

func (t *turn) refuseCode() {
	if t.stuck != nil {
		t.machine.Refuse(t.stuck)
	}
}

// begin replaces the run with a new one.
func (t *turn) begin(inputs []*events.Event) {
	if t.replaced == nil && !t.newRun && t.machine != nil {
		t.replaced = t.machine.State
	}
	if t.machine != nil {
		t.machine.Close() // a query may have brought its code back
	}
	t.machine, t.newRun, t.opening = replay.New(t.options), true, nil
	t.runs++
	t.refuseCode()
	t.machine.Step(t.now, inputs...)
}

// continueAsNew goes straight on to the next run if the old one has nothing left to send. Otherwise this
// turn stores the old run's end, and the next turn replaces it once its effects are sent.
func (t *turn) continueAsNew() {
	for t.opening == nil && t.machine != nil && t.machine.Continuing() && !t.machine.HasEffects() && t.runs < maxRuns {
		t.begin(t.machine.NextRun())
	}
}

// fireEarlierTimer fires a timer that was due before l was stored or due, so that after an outage races go
// as they would have gone without it. Whatever was stored before l came through the router before l did.
func (t *turn) fireEarlierTimer(l *Letter) bool {
	if t.machine == nil || t.newRun || l.Message == nil || l.Intake == 0 && l.Type != events.TimerFired || t.isRepeat(l) {
		return false
	}
	next := t.machine.NextTimer()
	if next == nil || max(next.Position, next.Cause) > t.storedLength || next.FireAt.After(l.At) || next.FireAt.After(t.now) || l.Type == events.ExecutionTerminated {
		return false
	}
	t.machine.Step(t.now, &events.Event{Type: events.TimerFired, Run: next.Run, Data: events.Data{Ref: next.Position}})
	return true
}

// take deals with one letter, or reports that it must wait for the next turn.
func (t *turn) take(l *Letter) bool {
	switch l.Kind {
	case Input:
		return t.takeInput(l)
	case Asked:
		if t.changed() || t.machine != nil && !t.hasCode() {
			return false
		}
		t.asked, t.needsFence = l, true
		return true
	case Claimed:
		t.divert(l.Claim)
		task, _ := l.Claim.open(t.machine)
		closed := task == nil
		t.needsFence, t.closes = t.needsFence || closed || !l.Claim.Running, t.closes || closed
	case Wake, Restart:
		if t.woken, t.needsFence, t.closes = true, true, true; t.opening == nil && t.machine != nil && t.machine.Blocked != nil {
			t.machine.Step(t.now)
		}
	case HoldIsUp:
		t.holdIsUp = true
	case Expiry:
		for len(t.parked) > 0 && !t.parked[0].parkedAt.IsZero() && !t.parked[0].parkedAt.Add(parkFor).After(l.At) {
			t.refuseUnknown(t.parked[0])
			t.parked = t.parked[1:]
		}
	}
	t.consumed = append(t.consumed, l)
	return true
}

// hasCode reports whether the machine can be asked or rewound. If not, the next turn has one that can.
func (t *turn) hasCode() bool {
	t.reload = !t.machine.HasCode()
	return !t.reload
}

func (t *turn) isRepeat(l *Letter) bool { return l.Inbox != 0 && l.Inbox <= t.mark }

// accepted is the verdict of most letters.
var accepted mail.Verdict

func (t *turn) consume(l *Letter) {
	t.consumed = append(t.consumed, l)
	if t.machine != nil { // with no instance, earlier events may be parked, and must not look like repeats
		t.mark = max(t.mark, l.Inbox)
	}
}

func (t *turn) accept(l *Letter, verdict mail.Verdict) bool {
	t.accepted = append(t.accepted, Decision{l, verdict})
	t.acknowledgeSender(l)
	t.consume(l)
	return true
}

func (t *turn) acknowledgeSender(l *Letter) {
	if l.From != nil {
		t.replies = append(t.replies, mail.Of(replay.Receipt(l.From, nil)))
	}
}

func (t *turn) refuse(l *Letter, why mail.Refusal, format string, args ...any) bool {
	return t.refuseWith(l, mail.Verdict{Refusal: why, Reason: fmt.Sprintf(format, args...)})
}

func (t *turn) refuseUnknown(l *Letter) bool {
	return t.refuse(l, mail.Unknown, "instance %q does not exist", l.Instance)
}

// refuseWith turns a letter down, unless that would rest on events that are not stored yet.
func (t *turn) refuseWith(l *Letter, verdict mail.Verdict) bool {
	if t.changed() {
		return false
	}
	// Only a letter moves a finished instance on, and that stores the mark. A live one also moves without.
	// Its id stays taken either way.
	settled := t.machine == nil || t.machine.Phase().Final() || verdict.Refusal == mail.Exists && l.Reuse == nil && l.Data.Parent == nil
	settled = settled && (t.machine == nil || !t.misfit) // another build could take what this one cannot
	t.mustMark = !settled && !t.isRepeat(l)
	t.refused = append(t.refused, Decision{l, verdict})
	t.consume(l)
	return true
}
