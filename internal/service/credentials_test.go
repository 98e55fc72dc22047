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
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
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

// guardedServer starts a server with more configuration, and returns its address.
func guardedServer(t *testing.T, guard string) string {
	text := fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream { store_dir: %q, sync_interval: always }\n%s", t.TempDir(), guard)
	options := must(server.ProcessConfigFile(write(t, []byte(text))))
	options.NoSigs = true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(s.Shutdown)
	require.True(t, s.ReadyForConnections(testenv.Patience))
	return s.Addr().String()
}

// admitted checks that both a role and the command get in.
func admitted(t *testing.T, url string, flags ...string) {
	flags = append(flags, "--server", url)
	w := testproc.Command(t, "worker", append(flags, "--log-level", "debug")...).Begin()
	w.UntilPrinted("worker ready")
	assert.NotContains(t, w.Printed(), secret)
	assert.Equal(t, "[]\n", testproc.Command(t, "durajet", append(flags, "list", "--json")...).Expect(0).Printed())
}

// refused checks that both give up, and say why.
func refused(t *testing.T, cause, url string, flags ...string) {
	flags = append(flags, "--server", url)
	for _, p := range []*testproc.Process{testproc.Command(t, "worker", flags...), testproc.Command(t, "durajet", append(flags, "list")...)} {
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
