package config_test

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/durajet/durajet/internal/config"
)

// sources are a worker's flags and variables, with spaces between, and its default file.
type sources struct{ flags, env, file string }

func declared(program config.Program) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	config.Declare(flags, program, "")
	return flags
}

func isolate(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "DURAJET_") || name == "NATS_URL" {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
}

func (s sources) load(t *testing.T) (*config.Settings, error) {
	isolate(t)
	for entry := range strings.FieldsSeq(s.env) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	if s.file != "" {
		require.NoError(t, os.Mkdir("configs", 0o700))
		require.NoError(t, os.WriteFile("configs/worker.yaml", []byte(s.file), 0o600))
	}
	flags := declared(config.Worker)
	if err := flags.Parse(strings.Fields(s.flags)); err != nil {
		return nil, config.FlagError(err)
	}
	return config.Load(flags, config.Worker)
}

func TestFlagsBeatVariablesBeatTheFile(t *testing.T) {
	const file = "server: file"
	for want, s := range map[string]sources{
		"flag":                  {"--server flag", "DURAJET_SERVER=own NATS_URL=shared", file},
		"own":                   {"", "DURAJET_SERVER=own NATS_URL=shared", file},
		"shared":                {"", "DURAJET_SERVER= NATS_URL=shared", file},
		"file":                  {"", "", file},
		"nats://127.0.0.1:4222": {},
	} {
		settings, err := s.load(t)
		require.NoError(t, err)
		assert.Equal(t, want, settings.Server)
	}
}

func TestMistakesAreRefusedByName(t *testing.T) {
	for want, s := range map[string]sources{
		"unknown flag: --concurency":                       {flags: "--concurency 1"},
		"unknown flag: --partitions":                       {flags: "--partitions 1"},
		`--concurrency: "0" is not a whole number`:         {flags: "--concurrency 0"},
		`--drain-timeout: "30" is not a positive duration`: {flags: "--drain-timeout 30"},
		"--server: the value is empty":                     {flags: "--server="},
		`--health: "8080" is not an address`:               {flags: "--health 8080"},
		`--hub: hub name "a.b"`:                            {flags: "--hub a.b"},
		"config: open missing.yaml":                        {flags: "--config missing.yaml"},
		"DURAJET_CONCURENCY: unknown setting":              {env: "DURAJET_CONCURENCY=1"},
		"DURAJET_HEALTH_PORT: unknown setting":             {env: "DURAJET_HEALTH_PORT=8080"},
		`DURAJET_DRAIN_TIMEOUT: "30"`:                      {env: "DURAJET_DRAIN_TIMEOUT=30"},
		`DURAJET_LOG_LEVEL: "loud"`:                        {flags: "--log-level info", env: "DURAJET_LOG_LEVEL=loud"},
		"NATS_URL: not a URL":                              {env: "NATS_URL=http://host"},
		"worker.yaml:2: concurency: unknown setting":       {file: "hub: a\nconcurency:"},
		`worker.yaml:1: drain-timeout: "30"`:               {file: "drain-timeout: 30"},
		`log-format: "xml"`:                                {file: "log-format: xml"},
		"partitions: a setting of the orchestrator":        {file: "partitions: 4"},
		"worker.yaml:3: HUB: set twice":                    {file: "hub: a\n---\nHUB: b"},
		"server: takes one value":                          {file: "server: [a, b]"},
		"token and user are set together":                  {flags: "--user u", env: "DURAJET_TOKEN=t"},
		"password is set and user is not":                  {flags: "--password p"},
		"tls-cert and tls-key go together":                 {flags: "--tls-cert c"},
	} {
		_, err := s.load(t)
		assert.ErrorContains(t, err, want)
	}
}

func TestASharedEnvironmentStopsNothing(t *testing.T) {
	settings, err := sources{env: `DURAJET_PARTITIONS=4 DURAJET_CONCURRENCY=3
		DURAJET_SERVICE_HOST=10.0.0.1 DURAJET_SERVICE_PORT=4222 DURAJET_SERVICE_PORT_CLIENT=4222
		DURAJET_PORT=tcp://10.0.0.1:4222 DURAJET_PORT_4222_TCP=tcp://10.0.0.1:4222 DURAJET_PORT_4222_TCP_PROTO=tcp
		DURAJET_NATS_SERVICE_HOST=10.0.0.2 DURAJET_NATS_PORT=tcp://10.0.0.2:4222 DURAJET_NATS_PORT_4222_TCP_ADDR=10.0.0.2`}.load(t)
	require.NoError(t, err)
	assert.Equal(t, 3, settings.Concurrency)
	assert.Zero(t, settings.Partitions)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "user: no\npassword: 0123\nlog-level: debug\ndrain-timeout: 1m\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	for _, file := range []string{
		text, "\ufeff" + text, "\ufeff# comment\n" + text, strings.ReplaceAll(text, "\n", "\r\n"), utf16,
		strings.Replace(text, "log-level: debug", "Log-Level: DEBUG", 1),
	} {
		settings, err := sources{file: file}.load(t)
		require.NoError(t, err)
		assert.Equal(t, "no", settings.User)
		assert.Equal(t, "0123", settings.Password)
		assert.Equal(t, slog.LevelDebug, settings.LogLevel)
		assert.Equal(t, time.Minute, settings.DrainTimeout)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	for _, s := range []sources{
		{flags: "-password=hunter2"}, {flags: "---password=hunter2"}, {flags: "--pasword=hunter2"},
		{flags: "--server nats://bob:hunter2%@host"}, {flags: "--server nats://hunter2/x@host"},
		{flags: "--server nats://hunter2,x@host"}, {flags: "--server nats://bob:hunter2@host --token t"},
		{env: "DURAJET_PASWORD=hunter2"}, {env: "NATS_URL=nats://bob:hunter2@host:port"},
		{file: "password:hunter2"}, {file: "password: *hunter2"}, {file: "password: [hunter2]"},
	} {
		_, err := s.load(t)
		require.Error(t, err, s)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestAddressHoldsNoSecret(t *testing.T) {
	c := config.Connection{Server: "tls://bob:hunter2@a:1, hunter2@b:2"}
	assert.Equal(t, "tls://a:1,nats://b:2", c.Address())
}
