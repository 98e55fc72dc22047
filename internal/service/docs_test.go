package service_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testproc"
)

func TestTheServerOfTheSecurityPageServesAHub(t *testing.T) {
	t.Parallel()
	copying := testproc.Command(t, "durajet")
	require.NoError(t, os.Symlink(must(filepath.Abs("../../configs")), filepath.Join(copying.Dir, "configs")))
	shell(t, copying, blocksOf(t, "security.md", "sh")[0]).Expect(0)
	accounts := filepath.Join(copying.Dir, "shop-accounts.conf")
	require.NoError(t, os.WriteFile(accounts, []byte(unlock(must(os.ReadFile(accounts)))), 0o600))

	cert, key := certificate(t)
	url := startServer(t, copying.Dir, strings.NewReplacer(
		"0.0.0.0:4222", `"127.0.0.1:-1"`, "/data", fmt.Sprintf("%q", t.TempDir()), "server.pem", fmt.Sprintf("%q", cert), "server-key.pem", fmt.Sprintf("%q", key),
	).Replace(blocksOf(t, "security.md", "conf")[0])).ClientURL()
	s := &site{t: t, urls: []string{url}, settings: []string{"DURAJET_TLS_CA=" + cert}}
	s.serve("shop")
	assert.Contains(t, s.command("shop-client", "durajet", "start", "hello", `"Tokyo"`, "--wait").Expect(0).Printed(), "Hello, Tokyo!")
}

func TestTheKeyOfTheSecurityPageEncrypts(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	command := role(e, "durajet")
	// A stand-in, so that the test needs no openssl.
	script := `openssl() { head -c "$3" /dev/urandom | base64; }` + "\n" + blocksOf(t, "security.md", "sh")[1]
	shell(t, command, script).Begin().UntilPrinted("durajet start")
	keys := filepath.Join(command.Dir, "payload.keys")
	role(e, "orchestrator", "--payload-keys", keys).Begin()
	role(e, "worker", "--payload-keys", keys).Begin()
	assert.Contains(t, command.Expect(0).Out.String(), "Hello, Tokyo!")
	assert.Contains(t, string(must(e.Client.Status(e.Ctx, "secret")).Input), "$encoded")
}

func TestTheClusterOfTheProductionPageSyncs(t *testing.T) {
	options := must(server.ProcessConfigFile(write(t, []byte(blocksOf(t, "deploying.md", "conf")[0]))))
	assert.True(t, options.SyncAlways)
	assert.Len(t, options.Routes, 3)
}
