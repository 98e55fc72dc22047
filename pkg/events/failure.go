package events

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/durajet/durajet/internal/codec"
)

// Bounds that keep a failure small enough to ride with any payload.
const (
	maxMessage     = 4 << 10
	maxStack       = 8 << 10
	maxLinks       = 24
	maxLinkMessage = 128
	maxChainData   = 16 << 10
	maxFailure     = 48 << 10
)

// Failure is an error as data. It answers errors.Is and errors.As for the error that it was made from,
// in any process and on every replay; docs/retries.md lists what survives.
type Failure struct {
	Message   string   `json:"message"`
	Chain     []Link   `json:"chain,omitempty"` // outermost first
	Stack     string   `json:"stack,omitzero"`
	Permanent bool     `json:"permanent,omitzero"`  // no retry can help
	Wait      Duration `json:"retryAfter,omitzero"` // the error's own wait before the next attempt
	Network   bool     `json:"network,omitzero"`    // it was a net.Error
	TimedOut  bool     `json:"timedOut,omitzero"`   // and its Timeout was true
}

// Link is one error of a chain.
type Link struct {
	Kind    string          `json:"kind,omitzero"`    // answers errors.Is
	Type    string          `json:"type,omitzero"`    // answers errors.As
	Message string          `json:"message,omitzero"` // only for a sentinel made by errors.New
	Data    json.RawMessage `json:"data,omitzero"`    // the exported fields
}

// Kinded is an error with a name that is the same in every process.
type Kinded interface {
	error
	ErrorKind() string
}

// Advice is an error that knows how it should be retried.
type Advice interface {
	error
	RetryAdvice() (permanent bool, wait time.Duration)
}

// networkError is net.Error, which a pure package does not import.
type networkError interface {
	error
	Timeout() bool
	Temporary() bool
}

// wellKnown are sentinels that other errors stand in for, as syscall.ENOENT does for fs.ErrNotExist.
var wellKnown = []struct {
	kind string
	err  error
}{
	{"context.Canceled", context.Canceled},
	{"context.DeadlineExceeded", context.DeadlineExceeded},
	{"io.EOF", io.EOF},
	{"io.ErrUnexpectedEOF", io.ErrUnexpectedEOF},
	{"fs.ErrNotExist", fs.ErrNotExist},
	{"fs.ErrExist", fs.ErrExist},
	{"fs.ErrPermission", fs.ErrPermission},
	{"errors.ErrUnsupported", errors.ErrUnsupported},
}

var sentinelType = reflect.TypeOf(errors.New(""))

// NewFailure records err, which must not be nil.
func NewFailure(err error) *Failure {
	f := &Failure{Message: Clip(err.Error(), maxMessage)}
	for _, known := range wellKnown {
		if errors.Is(err, known.err) {
			f.Chain = append(f.Chain, Link{Kind: known.kind})
		}
	}
	if network, ok := errors.AsType[networkError](err); ok {
		f.Network, f.TimedOut = true, network.Timeout()
	}
	f.record(err)
	room := maxChainData
	for i := range f.Chain {
		if size := len(f.Chain[i].Data); size <= room {
			room -= size
		} else {
			f.Chain[i].Data = nil
		}
	}
	return f.Bounded()
}

// Bounded returns f, or as much of it as can ride with a payload: first the stack and the errors' fields go, then the chain.
func (f *Failure) Bounded() *Failure {
	if f.fits() {
		return f
	}
	lean := *f
	lean.Message, lean.Stack, lean.Chain = Clip(f.Message, maxMessage), "", slices.Clone(f.Chain)
	for i := range lean.Chain {
		lean.Chain[i].Data = nil
	}
	if !lean.fits() {
		lean.Chain = nil
	}
	return &lean
}

func (f *Failure) fits() bool {
	encoded, err := codec.Marshal(f)
	return err == nil && len(encoded) <= maxFailure && CheckPayload(encoded) == nil
}

// WithStack returns f with the stack of a panic.
func (f *Failure) WithStack(stack []byte) *Failure {
	f.Stack = Clip(string(stack), maxStack)
	return f.Bounded()
}

//nolint:errorlint // It walks the chain itself, one error at a time.
func (f *Failure) record(err error) {
	if advice, ok := err.(Advice); ok {
		permanent, wait := advice.RetryAdvice()
		f.Permanent, f.Wait = f.Permanent || permanent, max(f.Wait, Duration(wait))
	}
	if inner, ok := err.(*Failure); ok {
		f.Stack = inner.Stack
		f.link(inner.Chain...)
		return
	}
	if link, ok := linkOf(err); ok {
		f.link(link)
	}
	switch wrapper := err.(type) {
	case interface{ Unwrap() error }:
		if inner := wrapper.Unwrap(); inner != nil {
			f.record(inner)
		}
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			f.record(inner)
		}
	}
}

// link adds links that answer something new. errors.As only ever finds the first of a type, but errors.Is
// tells constants of one type apart by their values.
func (f *Failure) link(links ...Link) {
	for _, link := range links {
		isStruct := bytes.HasPrefix(link.Data, []byte("{"))
		repeats := func(l Link) bool {
			return l.Kind == link.Kind && l.Type == link.Type && l.Message == link.Message && (isStruct || bytes.Equal(l.Data, link.Data))
		}
		if len(f.Chain) < maxLinks && !slices.ContainsFunc(f.Chain, repeats) {
			f.Chain = append(f.Chain, link)
		}
	}
}

// identity is the part of a link that errors.Is compares.
//
//nolint:errorlint // It is about err itself, not what err wraps.
func identity(err error) Link {
	if kinded, ok := err.(Kinded); ok {
		return Link{Kind: kinded.ErrorKind()}
	}
	for _, known := range wellKnown {
		if err == known.err {
			return Link{Kind: known.kind}
		}
	}
	if reflect.TypeOf(err) == sentinelType {
		text := err.Error()
		if len(text) > maxLinkMessage || !utf8.ValidString(text) {
			text = DeriveID(text)
		}
		return Link{Message: text}
	}
	return Link{}
}

func linkOf(err error) (link Link, useful bool) {
	link = identity(err)
	if t := bare(reflect.TypeOf(err)); t.PkgPath() != "errors" && t.PkgPath() != "fmt" {
		link.Type = typeName(t)
		if data, err := EncodePayload(err); err == nil && string(data) != "{}" {
			link.Data = data
		}
	}
	return link, link.Kind != "" || link.Type != "" || link.Message != ""
}

func bare(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func typeName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// Error is the text of the original error.
func (f *Failure) Error() string { return f.Message }

// RetryAdvice implements Advice.
func (f *Failure) RetryAdvice() (permanent bool, wait time.Duration) {
	return f.Permanent, time.Duration(f.Wait)
}

// Is reports whether the original chain held target: an error of its kind, a sentinel with its text,
// or an equal constant such as a syscall.Errno.
func (f *Failure) Is(target error) bool {
	want := identity(target)
	if want.Kind != "" || want.Message != "" {
		return slices.ContainsFunc(f.Chain, func(l Link) bool { return l.Kind == want.Kind && l.Message == want.Message })
	}
	t := reflect.TypeOf(target)
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Struct && t.NumField() > 0 {
		return false // their identity, or their hidden fields, stayed in the other process
	}
	want, _ = linkOf(target)
	return slices.ContainsFunc(f.Chain, func(l Link) bool { return l.Type == want.Type && string(l.Data) == string(want.Data) })
}

// As rebuilds an error of the target's type from its exported fields, if the original chain held one.
func (f *Failure) As(target any) bool {
	slot := reflect.ValueOf(target).Elem()
	if slot.Kind() == reflect.Interface {
		network := reflect.ValueOf(networkFailure{f})
		if !f.Network || !network.Type().Implements(slot.Type()) {
			return false
		}
		slot.Set(network)
		return true
	}
	t := bare(slot.Type())
	at := slices.IndexFunc(f.Chain, func(l Link) bool { return l.Type == typeName(t) })
	if at < 0 {
		return false
	}
	rebuilt := reflect.New(t)
	_ = json.Unmarshal(f.Chain[at].Data, rebuilt.Interface()) // fields that JSON cannot carry stay zero
	f.fillCauses(rebuilt.Elem(), at)
	if slot.Kind() != reflect.Pointer {
		rebuilt = rebuilt.Elem()
	}
	slot.Set(rebuilt)
	return true
}

// fillCauses puts the rest of the chain in the error fields of a rebuilt error, whose methods expect one there.
func (f *Failure) fillCauses(rebuilt reflect.Value, at int) {
	if rebuilt.Kind() != reflect.Struct {
		return
	}
	rest := *f
	rest.Chain = slices.Delete(slices.Clone(f.Chain), at, at+1)
	var cause error = &rest
	if f.Network {
		cause = networkFailure{&rest} // a *url.Error asks its cause whether it timed out
	}
	for _, field := range rebuilt.Fields() {
		if field.CanSet() && field.Type() == reflect.TypeFor[error]() {
			field.Set(reflect.ValueOf(cause))
		}
	}
}

type networkFailure struct{ *Failure }

func (n networkFailure) Unwrap() error   { return n.Failure }
func (n networkFailure) Timeout() bool   { return n.TimedOut }
func (n networkFailure) Temporary() bool { return n.TimedOut }
