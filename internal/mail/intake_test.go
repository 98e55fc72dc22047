package mail_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
)

// The router stops if Parse panics, and a message that passes Parse but not the inbox loses its id.
func FuzzWhatTheIntakeAcceptsTheInboxAccepts(f *testing.F) {
	const attributes = `"specversion":"1.0","type":"t","source":"/s","id":"1"`
	f.Add("start.hello.bob@example.com", "", "", []byte(`"Tokyo"`))
	f.Add("start.hello", "", "", []byte(`{`+attributes+`,"subject":"a","datacontenttype":"text/plain","data":{"a":1,"a":"\ud800"}}`))
	f.Add("start.hello", "content-type", "application/cloudevents+json", []byte(`{`+attributes+`,"data_base64":"e30="}`))
	f.Add("raise.a.b.approved", "ce-specversion", "1.0", []byte(`true`))
	f.Add("raise.a%20b.approved", mail.ReplyHeader, "client.1", []byte(`{`+attributes+`}`))
	f.Add("terminate.a", "", "", []byte("no longer \xffneeded"))
	f.Add("result.a", "", "", []byte(`{"instance":"a","task":"run.2","failure":{"message":"no"}}`))

	subjects := hub.SubjectsOf("test")
	f.Fuzz(func(t *testing.T, subject, header, value string, body []byte) {
		raw := &stream.Msg{Subject: subjects.Of(subject), Sequence: 1, Time: time.Unix(1, 0), Header: nats.Header{header: {value}}, Data: body}
		m, err := mail.Parse(subjects, raw)
		if err != nil {
			require.NotNil(t, m, "a rejection is made from what could be read")
			return
		}
		encoded, err := codec.Marshal(m)
		require.NoError(t, err)
		read, err := codec.Unmarshal[mail.Message](encoded)
		require.NoError(t, err)
		require.NoError(t, read.Check())
		require.Equal(t, m.Instance, read.Instance)
	})
}
