package events

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/durajet/durajet/internal/codec"
)

// Most events use only a few of Data's fields, and asking each of the others by reflection whether it is
// empty costs a twentieth of a turn. So those events are written by hand, to the same bytes.

func (d *Data) isPlain() bool {
	return d.Failure == nil && d.Previous == nil && (d.Gate == nil || d.Gate.Breaker != nil && *d.Gate == Gate{Key: d.Gate.Key, Breaker: d.Gate.Breaker}) &&
		d.Parent == nil && d.Lineage == nil && d.Block == nil &&
		d.Call|d.Unseen|d.Cause == 0 && d.Timeout == 0 && d.FireAt.IsZero() && d.StartBy.IsZero() && !d.Detached && !d.Spared && !d.Rewound &&
		len(d.Reason)+len(d.Label)+len(d.Child)+len(d.Notify)+len(d.Trace)+len(d.Key) == 0 &&
		d.CustomStatus == nil && len(d.Tags)+len(d.Heard)+len(d.Carried)+len(d.Unread) == 0
}

// plainWriter appends to a buffer, until something needs the library.
type plainWriter struct {
	out    []byte
	failed bool
}

// appendPlain appends an event as a CloudEvent, if it is plain.
func (e *Event) appendPlain(out []byte) (_ []byte, ok bool) {
	if !e.isPlain() || e.Time.Location() != time.UTC || e.Time.Year() < 0 || e.Time.Year() > 9999 {
		return out, false
	}
	w := plainWriter{out: out}
	w.text(`{"specversion":"1.0","id":"`, e.Run)
	w.out = strconv.AppendInt(append(w.out, '.'), int64(e.Position), 10)
	w.text(`","source":"`+source+`","type":"`, string(e.Type))
	w.text(`","subject":"`, e.Instance)
	w.out = append(e.Time.AppendFormat(append(w.out, `","time":"`...), time.RFC3339Nano), `","data":`...)
	opening := len(w.out)
	if e.Name != "" {
		w.text(`,"name":"`, e.Name)
		w.out = append(w.out, '"')
	}
	w.number(`,"ref":`, e.Ref)
	w.payload(`,"input":`, e.Input)
	w.payload(`,"output":`, e.Output)
	w.number(`,"attempt":`, e.Attempt)
	if w.number(`,"maxAttempts":`, e.MaxAttempts); e.Local {
		w.out = append(w.out, `,"local":true`...)
	}
	if e.Gate != nil {
		w.breaker(e.Gate.Key, e.Gate.Breaker)
	}
	if w.number(`,"version":`, e.Version); len(w.out) == opening {
		w.out = append(w.out, ',')
	}
	w.out[opening] = '{'
	return append(w.out, "}}"...), !w.failed
}

func (w *plainWriter) text(before, text string) {
	for i := range len(text) {
		w.failed = w.failed || text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\'
	}
	w.out = append(append(w.out, before...), text...)
}

func (w *plainWriter) number(before string, n int) {
	if n != 0 {
		w.out = strconv.AppendInt(append(w.out, before...), int64(n), 10)
	}
}

// breaker writes a gate with no limit, whose tasks should cost no more than any others.
func (w *plainWriter) breaker(key string, b *Breaker) {
	if w.out = append(w.out, `,"gate":{`...); key != "" {
		w.text(`"key":"`, key)
		w.out = append(w.out, `",`...)
	}
	w.out = strconv.AppendInt(append(w.out, `"breaker":{"failures":`...), int64(b.Failures), 10)
	w.text(`,"cooldown":"`, b.Cooldown.String())
	w.out = strconv.AppendInt(append(w.out, `","probes":`...), int64(b.Probes), 10)
	w.text(`,"ramp":"`, b.Ramp.String())
	w.out = append(w.out, `"}}`...)
}

func (w *plainWriter) payload(before string, payload json.RawMessage) {
	if payload != nil && !w.failed {
		out, err := jsontext.AppendFormat(append(w.out, before...), payload, codec.Options)
		w.out, w.failed = out, err != nil
	}
}

// plainBatch writes a batch whose events are all plain.
func plainBatch(events []*Event, size int) (out []byte, ok bool) {
	out = append(make([]byte, 0, size+2), '[')
	for i, e := range events {
		if i > 0 {
			out = append(out, ',')
		}
		if out, ok = e.appendPlain(out); !ok {
			return nil, false
		}
	}
	return append(out, ']'), true
}
