package mail

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/binding/spec"
	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// body is what a start or a raise carries, whichever of the three forms it came in.
type body struct {
	payload json.RawMessage
	key     string
	subject string
	trace   string
	headers map[string]string // by lower-case name
}

// readBody gives a CloudEvent's subject even with an error, so that the rejection is found under that id.
func readBody(raw *stream.Msg, plain bool) (b body, err error) {
	headers, binary := map[string]string{}, false
	for name, values := range raw.Header {
		name = strings.ToLower(name)
		headers[name], binary = strings.Join(values, ","), binary || strings.HasPrefix(name, "ce-")
	}
	b.key, b.headers = StoredKey(headers[strings.ToLower(KeyHeader)]), headers
	b.trace = cmp.Or(headers[TraceHeader], headers["ce-"+TraceHeader])
	data, contentType := bytes.TrimPrefix(raw.Data, []byte("\ufeff")), headers["content-type"]

	var ce *event.Event
	switch {
	case plain:
	case mediaType(contentType) == event.ApplicationCloudEventsJSON || !binary && hasSpecVersion(data):
		if ce, b.subject, err = structuredEvent(data); err == nil {
			data, contentType = ce.Data(), ce.DataContentType()
			if trace, given := ce.Extensions()[TraceHeader].(string); given {
				b.trace = trace
			}
		}
	case binary:
		b.subject = hub.DecodeID(headers["ce-subject"])
		if ce, err = binaryEvent(headers); err == nil && contentType == "" {
			contentType = ce.DataContentType()
		}
	}
	if ce != nil && err == nil {
		err = ce.Validate()
	}
	if err != nil {
		return b, fmt.Errorf("malformed CloudEvent: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	if ce != nil && b.key == "" {
		b.key = events.DeriveID("cloudevent", ce.Source(), strings.TrimSpace(ce.ID())) // the SDK trims it in binary mode alone
	}
	b.payload, err = payloadOf(data, mediaType(contentType))
	return b, err
}

func mediaType(contentType string) string {
	media, _, _ := mime.ParseMediaType(contentType)
	return media
}

func hasSpecVersion(data []byte) bool {
	var members map[string]json.RawMessage
	return bytes.Contains(data, []byte(`"specversion"`)) && json.Unmarshal(data, &members) == nil && members["specversion"] != nil
}

func structuredEvent(text []byte) (ce *event.Event, subject string, err error) {
	defer func() {
		// One message must not stop the router, whatever the SDK's hand-written parser makes of it.
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
	}()
	var members map[string]json.RawMessage
	if err := json.Unmarshal(text, &members); err != nil {
		return nil, "", err
	}
	if utf8.Valid(members["subject"]) {
		_ = json.Unmarshal(members["subject"], &subject) // the SDK reports one that is not text
	}
	if !utf8.Valid(text) {
		return nil, subject, errors.New("the text is not UTF-8")
	}
	// The data member is JSON already, and is the payload as it stands. The SDK would take it for a
	// string to unquote under any content type that it does not know as JSON, such as application/vnd.order+json.
	if members["data"] != nil && members["datacontenttype"] != nil {
		delete(members, "datacontenttype")
		if text, err = codec.Marshal(&members); err != nil {
			return nil, subject, err
		}
	}
	ce = new(event.Event)
	return ce, subject, json.Unmarshal(text, ce)
}

var binaryAttributes = spec.WithPrefix("ce-")

func binaryEvent(headers map[string]string) (*event.Event, error) {
	version := binaryAttributes.Version(headers["ce-specversion"])
	if version == nil {
		return nil, fmt.Errorf("header ce-specversion is %q, not 1.0", headers["ce-specversion"])
	}
	ce := &event.Event{Context: version.NewContext()}
	var errs []error
	for _, attribute := range version.Attributes() {
		if value, set := headers["ce-"+attribute.Name()]; set && attribute.Kind() != spec.SpecVersion {
			if err := attribute.Set(ce.Context, hub.DecodeID(value)); err != nil {
				errs = append(errs, fmt.Errorf("header ce-%s: %w", attribute.Name(), err))
			}
		}
	}
	return ce, errors.Join(errs...)
}

func payloadOf(data []byte, media string) (json.RawMessage, error) {
	if media == "text/plain" && utf8.Valid(data) {
		return events.EncodePayload(string(data))
	}
	payload, err := events.CleanPayload(data)
	if err != nil {
		return nil, fmt.Errorf("the body cannot be used: %w", err)
	}
	return payload, nil
}
