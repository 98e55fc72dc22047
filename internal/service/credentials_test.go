package service_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/internal/testproc"
)

const secret = "hunter2"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// admitted checks that both roles, the command and the page get in, and get work done.
func admitted(t *testing.T, url string, flags ...string) {
	flags = append(flags, "--server", url)
	var roles []*testproc.Process
	for _, name := range []string{"orchestrator", "worker"} {
		p := testproc.Command(t, name, append(flags, "--log-level", "debug")...).Begin()
		p.UntilPrinted(name + " ready")
		roles = append(roles, p)
	}
	assert.Contains(t, testproc.Command(t, "durajet", append(flags, "start", "hello", `"Tokyo"`, "--wait")...).Expect(0).Printed(), "Hello, Tokyo!")
	page := testproc.Command(t, "durajet", append(flags, "ui", "--ui", "127.0.0.1:0")...).Begin()
	assert.Contains(t, fetch(t, page, "/api/hubs/test/instances"), `"hello"`)
	for _, p := range append(roles, page) {
		require.NoError(t, p.Process.Signal(syscall.SIGTERM))
		assert.NotContains(t, p.Expect(0).Printed(), secret)
	}
}

// refused checks that every program gives up, and says why.
func refused(t *testing.T, cause, url string, flags ...string) {
	t.Helper()
	for _, command := range [][]string{
		{"orchestrator"}, {"worker"}, {"durajet", "list"}, {"durajet", "list", "--hub", "test"}, {"durajet", "ui", "--ui", "127.0.0.1:0"},
	} {
		p := testproc.Command(t, command[0], slices.Concat(command[1:], flags, []string{"--server", url})...)
		assert.Contains(t, strings.ToLower(p.Expect(1).Err.String()), cause)
		assert.NotContains(t, p.Printed(), secret)
	}
}

func TestPassword(t *testing.T) {
	t.Parallel()
	address := guardedServer(t, "authorization { user: bob, password: "+secret+" }")
	admitted(t, address, "--user", "bob", "--password", secret)
	admitted(t, "nats://bob:"+secret+"@"+address)
	refused(t, "authorization violation", "nats://eve:"+secret+"@"+address)
	refused(t, "authorization violation", address)
}

func TestToken(t *testing.T) {
	t.Parallel()
	address := guardedServer(t, "authorization { token: "+secret+" }")
	admitted(t, address, "--token", secret)
	refused(t, "authorization violation", secret+"0@"+address)
}

func TestNKey(t *testing.T) {
	t.Parallel()
	user, stranger := must(nkeys.CreateUser()), must(nkeys.CreateUser())
	address := guardedServer(t, "authorization { users: [{ nkey: "+must(user.PublicKey())+" }] }")
	admitted(t, address, "--nkey", write(t, must(user.Seed())))
	refused(t, "authorization violation", address, "--nkey", write(t, must(stranger.Seed())))
	refused(t, "nkey: cannot read the file", address, "--nkey", secret)
}

func TestCredsFile(t *testing.T) {
	t.Parallel()
	operator, system, account, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	systemClaims, accountClaims := jwt.NewAccountClaims(must(system.PublicKey())), jwt.NewAccountClaims(must(account.PublicKey()))
	accountClaims.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}
	address := guardedServer(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: { %[2]s: %q, %s: %q }",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		systemClaims.Subject, must(systemClaims.Encode(operator)), accountClaims.Subject, must(accountClaims.Encode(operator))))
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	admitted(t, address, "--creds", write(t, creds))
	refused(t, "authorization violation", address)
	refused(t, "creds: cannot read the file", address, "--creds", secret)
}

// certificate makes one that vouches for itself.
func certificate(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName = rand.Text()
	signed := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return write(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		write(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
}

func TestTLS(t *testing.T) {
	t.Parallel()
	serverCert, serverKey := certificate(t)
	clientCert, clientKey := certificate(t)
	address := guardedServer(t, fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %q, verify: true }", serverCert, serverKey, clientCert))
	admitted(t, address, "--tls-ca", serverCert, "--tls-cert", clientCert, "--tls-key", clientKey)
	refused(t, "unknown authority", address, "--tls-ca", clientCert)
	refused(t, "tls", address, "--tls-ca", serverCert)
	refused(t, "tls-cert and tls-key", address, "--tls-cert", clientCert, "--tls-key", serverKey)
	refused(t, "does not offer it", guardedServer(t, ""), "--tls-ca", serverCert)
}

func TestAContextOfTheNatsCLI(t *testing.T) {
	t.Parallel()
	address, home := guardedServer(t, "authorization { user: bob, password: "+secret+" }"), t.TempDir()
	testproc.Command(t, "worker", "--server", "bob:"+secret+"@"+address).Begin().UntilPrinted("worker ready")
	require.NoError(t, os.MkdirAll(filepath.Join(home, "nats", "context"), 0o700))
	list := func(context string, args ...string) *testproc.Process {
		context = strings.NewReplacer("ADDRESS", address, "SECRET", secret).Replace(context)
		require.NoError(t, os.WriteFile(filepath.Join(home, "nats", "context", "prod.json"), []byte(context), 0o600))
		return testproc.Command(t, "durajet", append([]string{"list", "--json", "--context", "prod"}, args...)...).
			With("XDG_CONFIG_HOME="+home, "NATS_URL="+testport.FreeAddress())
	}
	const good = `{"url": "nats://ADDRESS", "user": "bob", "password": "SECRET"}`
	assert.Equal(t, "[]\n", list(good).Expect(0).Printed())

	down := testport.FreeAddress()
	for _, c := range []struct{ want, context, args string }{
		{`unknown context "staging"`, good, "--context staging"},
		{"choose one", good, "--server " + address},
		{"choose one", good, "--token " + secret},
		{"Authorization Violation", `{"url": "nats://ADDRESS", "token": "SECRET"}`, ""},
		{"JetStream domain", `{"url": "nats://bob:SECRET@ADDRESS", "jetstream_domain": "edge"}`, ""},
		{"url does not parse", `{"url": "nats://bob:SECRET/@ADDRESS"}`, ""},
		{"context prod: nats://" + down, `{"url": "nats://bob:SECRET@` + down + `"}`, ""},
	} {
		printed := list(c.context, strings.Fields(c.args)...).Expect(1).Printed()
		assert.Contains(t, printed, c.want)
		assert.NotContains(t, printed, secret)
	}
}

func TestARoleWhoseUserIsRemovedSaysSoAndExits(t *testing.T) {
	t.Parallel()
	dir, config := t.TempDir(), jetStream(t)+"authorization { user: bob, password: "+secret+" }"
	s := startServer(t, dir, config)
	w := testproc.Command(t, "worker", "--server", "bob:"+secret+"@"+s.Addr().String()).Begin()
	w.UntilPrinted("worker ready")
	writeConfig(t, dir, strings.Replace(config, "bob", "ann", 1))
	require.NoError(t, s.Reload())
	assert.Regexp(t, `(?i)worker failed.*authorization violation`, w.Expect(1).Printed())
}
