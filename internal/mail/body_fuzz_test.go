package mail_test

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/codec"
	"github.com/durajet/durajet/internal/hub"
	"github.com/durajet/durajet/internal/mail"
	"github.com/durajet/durajet/internal/stream"
	"github.com/durajet/durajet/pkg/events"
)

func published(subject string, header nats.Header, body string) (*mail.Message, error) {
	subjects := hub.SubjectsOf("test")
	return mail.Parse(subjects, &stream.Msg{Subject: subjects.Of(subject), Sequence: 1, Time: time.Unix(1, 0), Header: header, Data: []byte(body)})
}

func throughTheInbox(t *testing.T, m *mail.Message) *mail.Message {
	encoded, err := codec.Marshal(m)
	require.NoError(t, err)
	read, err := codec.Unmarshal[mail.Message](encoded)
	require.NoError(t, err)
	require.NoError(t, read.Check())
	return read
}

func FuzzEveryFormOfAStartMeansTheSame(f *testing.F) {
	f.Add("bob@example.com", "1", `"Tokyo"`)
	f.Add("a.b c%41", "é %", `{"data": {"a": [1, null]}, "a": "\ud800"}`)
	f.Add("東京", " x", `-1.50e3`)
	f.Fuzz(func(t *testing.T, instance, eventID, input string) {
		if events.CheckInstanceID(instance) != nil || events.CheckInstanceID(eventID) != nil || !utf8.ValidString(input) || !json.Valid([]byte(input)) {
			return
		}
		plain, err := published("start.hello."+hub.EncodeID(instance), nats.Header{mail.ReplyHeader: {"client.1"}}, input)
		if err != nil {
			require.ErrorContains(t, err, "limit")
			return
		}
		quote := func(text string) string { quoted, _ := json.Marshal(text); return string(quoted) }
		attributes := `{"specversion":"1.0","type":"t","source":"/s","id":` + quote(eventID) + `,"subject":` + quote(instance)
		keys := map[string]bool{}
		for form, start := range map[string]struct {
			header nats.Header
			body   string
		}{
			"structured": {nil, attributes + `,"data":` + input + `}`},
			"from a file": {
				nats.Header{"CONTENT-TYPE": {"Application/CloudEvents+JSON; charset=utf-8"}},
				"\ufeff" + attributes + ",\r\n" + `"datacontenttype":"application/vnd.order+json","data":` + input + "}\r\n",
			},
			"base64": {nil, attributes + `,"data_base64":"` + base64.StdEncoding.EncodeToString([]byte(input)) + `"}`},
			"binary": {nats.Header{
				"Ce-Specversion": {"1.0"}, "ce-type": {"t"}, "CE-SOURCE": {"/s"}, "ce-id": {hub.EncodeID(eventID)}, "ce-subject": {hub.EncodeID(instance)},
			}, input},
		} {
			m, err := published("start.hello", start.header, start.body)
			require.NoError(t, err, form)
			require.Equal(t, instance, m.Instance, form)
			require.Equal(t, string(throughTheInbox(t, plain).Data.Input), string(throughTheInbox(t, m).Data.Input), form)
			keys[m.Data.Key] = true
		}
		require.Len(t, keys, 1, "a repeat in another form must count once")
	})
}

func FuzzHeadersMeanTheSameInAnyLetterCaseAndCanBeSpeltAgain(f *testing.F) {
	f.Add("start.hello", "Durajet-Key:a%20b\nDurajet-Reuse:true\nContent-Type:text/plain", "Tokyo")
	f.Add("start.hello.a", "ce-specversion:1.0\nce-id:1\nce-source:/s\nce-type:t\nce-time:2030-01-01T00:00:00Z\nce-dataschema:a:b", "1")
	f.Add("start.hello.a", "Durajet-Tags:a=b&c=%C3%A9\nDurajet-Version:2\nDurajet-Start-At:2030-01-01 09:00:00+09:00\nDurajet-Reuse:failed, Cancelled", "")
	f.Add("start.hello.a", "Durajet-Event:add\nDurajet-Object:parcel-1\nTraceparent:00-"+strings.Repeat("a", 32)+"-"+strings.Repeat("b", 16)+"-01", "")
	f.Add("other.a", "", "")
	f.Add("update.a.add", "Durajet-Key:k", "true")
	f.Fuzz(func(t *testing.T, subject, lines, body string) {
		usual, lower := nats.Header{}, nats.Header{}
		for line := range strings.SplitSeq(lines, "\n") {
			name, value, _ := strings.Cut(line, ":")
			goClients := strings.EqualFold(name, mail.ReplyHeader) || strings.EqualFold(name, mail.RunHeader) // so they have one spelling
			if events.CheckName("header", name) == nil && lower[strings.ToLower(name)] == nil && !goClients {
				usual[name], lower[strings.ToLower(name)] = []string{value}, []string{value}
			}
		}
		m, err := published(subject, usual, body)
		same, sameErr := published(subject, lower, body)
		require.Equal(t, err == nil, sameErr == nil)
		require.Equal(t, m, same)
		if err != nil {
			return
		}
		require.Equal(t, m.Instance, throughTheInbox(t, m).Instance)
		if m.Type == events.ExecutionStarted { // the Go client spells the options that it is given
			respelt, err := published(subject, m.StartHeader(), "")
			require.NoError(t, err)
			require.Equal(t, m.StartHeader(), respelt.StartHeader())
		}
	})
}

func FuzzAResultThatIsAcceptedCanBeRecorded(f *testing.F) {
	f.Add(`{"instance":"a","task":"run.2","output":{"a":1},"activity":"greet","pack":16}`)
	f.Add(`{"instance":"a","task":"run.2","output":1,"failure":{"message":"no","retryAfter":"1s","chain":[{"kind":"k","data":[[]]}]}}`)
	f.Add(`{"instance":"a","task":"run.2","failure":{"chain":[{"data":` + strings.Repeat("[", 9996) + strings.Repeat("]", 9996) + `}]}}`)
	f.Add(`{"instance":"a","task":"run.2","output":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + `}`)
	f.Add("{\"instance\":\"a\",\"task\":\"run.2\",\"output\":\"\xff\"}")
	f.Fuzz(func(t *testing.T, body string) {
		_, m, err := mail.ParseResult([]byte(body))
		if err != nil {
			return
		}
		outcome := throughTheInbox(t, m).Input()
		outcome.Position = 3
		turn, err := events.EncodeBatch([]*events.Event{outcome})
		require.NoError(t, err)
		read, err := events.DecodeBatch(turn)
		require.NoError(t, err)
		require.Equal(t, read[0].Type == events.TaskFailed, read[0].Failure != nil)
		require.Positive(t, read[0].Ref)
	})
}
