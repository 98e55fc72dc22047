// Package config reads the settings of the three programs from flags, the environment and a file.
package config

import (
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

// Program is a reader of settings.
type Program string

// The programs.
const (
	Orchestrator Program = "orchestrator"
	Worker       Program = "worker"
	CLI          Program = "durajet"
	// UI is what the commands that serve the web page take, besides the settings of CLI.
	UI Program = "web page"
)

// Settings are the checked values. Those that a program does not take stay zero.
type Settings struct {
	Connection
	Hub  string
	File string
	// Codec is made from the file PayloadKeys, and is nil without one.
	PayloadKeys string
	Codec       events.Codec

	Health    string
	LogLevel  slog.Level
	LogFormat string

	Replicas     int
	DrainTimeout time.Duration

	Partitions       int
	CacheMB          int
	TurnTimeout      time.Duration
	MaxEvents        int
	LocalConcurrency int
	Retention        time.Duration

	Concurrency int

	UI, UIToken string
	UIHosts     []string
}

// Connection says how to reach NATS.
type Connection struct {
	Server                 string // can hold credentials: show Address instead
	Context                string // of the nats CLI; it stands for all the rest
	Creds, NKey            string
	User, Password, Token  string
	TLSCA, TLSCert, TLSKey string
}

// setting is one row of the table. The word in backquotes in its usage names the flag's value.
type setting struct {
	name, fallback string
	programs       []Program
	set            func(text string) error
	usage          string
}

func (s setting) takenBy(program Program) bool { return slices.Contains(s.programs, program) }

func (s setting) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

// table lists every setting, each writing to its field of s.
func table(s *Settings) []setting {
	var (
		all          = []Program{Orchestrator, Worker, CLI}
		roles        = []Program{Orchestrator, Worker}
		orchestrator = []Program{Orchestrator}
		worker       = []Program{Worker}
		ui           = []Program{UI}
	)
	return []setting{
		{"server", "nats://127.0.0.1:4222", all, serverURLs(&s.Server), "`URL` of NATS, or several with commas between; also NATS_URL"},
		{"hub", "", all, hubName(&s.Hub), "`name` of the hub"},
		{"creds", "", all, anyText(&s.Creds), "NATS credentials `file`"},
		{"nkey", "", all, anyText(&s.NKey), "NATS nkey seed `file`"},
		{"user", "", all, anyText(&s.User), "NATS user `name`"},
		{"password", "", all, anyText(&s.Password), "the user's `password`"},
		{"token", "", all, anyText(&s.Token), "NATS `token`"},
		{"tls-ca", "", all, anyText(&s.TLSCA), "PEM `file` of the authorities that vouch for the server"},
		{"tls-cert", "", all, anyText(&s.TLSCert), "PEM `file` of the client's certificate"},
		{"tls-key", "", all, anyText(&s.TLSKey), "PEM `file` of the client's key"},
		{"context", "", []Program{CLI}, anyText(&s.Context), "`name` of a context of the nats CLI, in place of the server and credentials"},
		{"payload-keys", "", all, anyText(&s.PayloadKeys), "`file` of keys that encrypt payloads, the newest first"},

		{"config", "", roles, anyText(&s.File), "YAML `file` of settings, in place of the role's file in configs/"},
		{"health", "", roles, listenAddress(&s.Health), "`address` on which to serve GET /healthz and /metrics, such as 127.0.0.1:8080"},
		{"log-level", "info", roles, logLevel(&s.LogLevel), "`level`: debug, info, warn or error"},
		{"log-format", "text", roles, oneOf(&s.LogFormat, "text", "json"), "`format`: text or json"},
		{"replicas", "0", roles, count(&s.Replicas, 0, 5), "`number` of NATS servers that keep a new hub; 0 is 3 on a cluster, else 1"},
		{"drain-timeout", "25s", roles, duration(&s.DrainTimeout), "`time` that running activities have to finish after SIGTERM"},

		{"partitions", "0", orchestrator, count(&s.Partitions, 0, 256), "`number` of partitions; 0 accepts the hub's, and gives a new hub 16"},
		{"cache-mb", "128", orchestrator, count(&s.CacheMB, 1, 1<<20), "`MiB` of instances kept in memory between turns"},
		{"turn-timeout", "5s", orchestrator, duration(&s.TurnTimeout), "`time` that code may run without waiting before its instance is blocked"},
		{"max-events", "200000", orchestrator, count(&s.MaxEvents, 1, 1e9), "`number` of events at which a run is blocked"},
		{"local-concurrency", "1000", orchestrator, count(&s.LocalConcurrency, 1, 1e6), "`number` of calls of each local activity that run at once"},
		{"retention", "forever", orchestrator, Retention(&s.Retention), "`time` for which finished instances and rejections are kept, such as 36h or 30d"},

		{"concurrency", "256", worker, count(&s.Concurrency, 1, 1e6), "`number` of tasks of each activity that run at once"},

		{"ui", "127.0.0.1:8233", ui, listenAddress(&s.UI), "`address` of the web page and /healthz; any but a loopback one needs a token"},
		{"ui-token", "", ui, bearerToken(&s.UIToken), "`token` that the web page asks for; generated if one is needed and none is set"},
		{"ui-hosts", "", ui, hostNames(&s.UIHosts), "`names` by which other machines reach the web page, with commas between"},
	}
}

// find returns the first setting that matches. Setting it checks a value and keeps nothing.
func find(matches func(setting) bool) (setting, bool) {
	settings := table(new(Settings))
	if i := slices.IndexFunc(settings, matches); i >= 0 {
		return settings[i], true
	}
	return setting{}, false
}
