package mail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/binding/spec"
	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

// body is what a start or a raise carries, whichever of the three forms it came in.
type body struct {
	payload json.RawMessage
	key     string
	subject string
}

func readBody(raw *stream.Msg, plain bool) (b body, err error) {
	headers, binary := map[string]string{}, false
	for name, values := range raw.Header {
		name = strings.ToLower(name)
		headers[name], binary = strings.Join(values, ","), binary || strings.HasPrefix(name, "ce-")
	}
	b.key = storedKey(headers[strings.ToLower(KeyHeader)])
	data, contentType := bytes.TrimPrefix(raw.Data, []byte("\ufeff")), headers["content-type"]

	var ce *event.Event
	switch {
	case plain:
	case mediaType(contentType) == event.ApplicationCloudEventsJSON || !binary && hasSpecVersion(data):
		if ce, err = structuredEvent(data); err == nil {
			data, contentType = ce.Data(), ce.DataContentType()
		}
	case binary:
		if ce, err = binaryEvent(headers); err == nil && contentType == "" {
			contentType = ce.DataContentType()
		}
	}
	if ce != nil && ce.Context != nil {
		if b.subject = ce.Subject(); err == nil {
			err = ce.Validate()
		}
		if err == nil && b.key == "" {
			b.key = events.DeriveID("cloudevent", ce.Source(), ce.ID())
		}
	}
	if err != nil {
		return b, fmt.Errorf("malformed CloudEvent: %s", strings.Join(strings.Fields(err.Error()), " "))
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

func structuredEvent(data []byte) (ce *event.Event, err error) {
	defer func() {
		// One message must not stop the router, whatever the SDK's hand-written parser makes of it.
		if value := recover(); value != nil {
			ce, err = nil, fmt.Errorf("%v", value)
		}
	}()
	ce = new(event.Event)
	if err := json.Unmarshal(data, ce); err != nil {
		return ce, err
	}
	return ce, nil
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
