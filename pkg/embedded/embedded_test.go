package embedded_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/durajet/durajet/pkg/embedded"
)

func TestADataDirectoryServesOneServerAtATime(t *testing.T) {
	config := embedded.Config{Dir: t.TempDir()}
	first, err := embedded.Start(config)
	require.NoError(t, err)
	require.Contains(t, first.URL(), "127.0.0.1")
	_, err = embedded.Start(config)
	require.ErrorContains(t, err, "in use by another server")

	first.Stop()
	second, err := embedded.Start(config)
	require.NoError(t, err)
	second.Stop()
}

func TestAPortInUseIsAnError(t *testing.T) {
	taken, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer taken.Close()
	address, _ := taken.Addr().(*net.TCPAddr)
	_, err = embedded.Start(embedded.Config{Dir: t.TempDir(), Port: address.Port})
	require.ErrorContains(t, err, "address already in use")
}
