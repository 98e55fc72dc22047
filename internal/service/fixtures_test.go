package service_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/internal/testenv"
	"github.com/durajet/durajet/internal/testport"
	"github.com/durajet/durajet/internal/testproc"
)

func writeConfig(t *testing.T, dir, config string) (path string) {
	path = filepath.Join(dir, "server.conf")
	require.NoError(t, os.WriteFile(path, []byte("listen: \"127.0.0.1:-1\"\n"+config), 0o600))
	return path
}

// startServer starts a server on a free port of this machine. Its configuration can include the files in dir.
func startServer(t *testing.T, dir, config string) *server.Server {
	options, err := server.ProcessConfigFile(writeConfig(t, dir, config))
	require.NoError(t, err)
	options.NoSigs = true
	s, err := server.NewServer(options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	require.True(t, s.ReadyForConnections(testenv.Patience))
	return s
}

func jetStream(t *testing.T) string {
	return fmt.Sprintf("jetstream { store_dir: %q, sync_interval: always }\n", t.TempDir())
}

// guardedServer starts a server with JetStream and more configuration, and returns its address.
func guardedServer(t *testing.T, guard string) string {
	return startServer(t, t.TempDir(), jetStream(t)+guard).Addr().String()
}

// cluster grows a server at a time, up to three.
type cluster struct {
	t           *testing.T
	dir, config string
	routes      []string
	servers     []*server.Server
}

func newCluster(t *testing.T, dir, config string, size int) *cluster {
	c := &cluster{t: t, dir: dir, config: config, routes: []string{testport.FreeAddress(), testport.FreeAddress(), testport.FreeAddress()}}
	for range size {
		c.grow()
	}
	testenv.UntilLed(t, c.servers)
	return c
}

func (c *cluster) grow() {
	i := len(c.servers)
	c.servers = append(c.servers, startServer(c.t, c.dir, fmt.Sprintf("server_name: s%d\ncluster { name: test, listen: %q, routes: [\"nats://%s\"] }\n%s%s",
		i, c.routes[i], strings.Join(c.routes[:2], `", "nats://`), jetStream(c.t), c.config)))
}

func blocksOf(t *testing.T, page, language string) (blocks []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/"+page))), -1) {
		blocks = append(blocks, block[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// shell turns a process of the command into a script in which "durajet" is that command.
func shell(t *testing.T, p *testproc.Process, script string) *testproc.Process {
	require.NoError(t, os.Symlink(p.Path, filepath.Join(p.Dir, "durajet")))
	p.Path, p.Args = must(exec.LookPath("sh")), []string{"sh", "-exc", script}
	return p.With("PATH=" + p.Dir + string(os.PathListSeparator) + os.Getenv("PATH"))
}

// fetch gets a path from a process of "durajet ui".
func fetch(t *testing.T, page *testproc.Process, path string) string {
	page.UntilPrinted("The web page is at")
	response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(page.Out.String()) + path)
	require.NoError(t, err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}
