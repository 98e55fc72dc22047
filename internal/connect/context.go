package connect

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/natscontext"

	"github.com/durajet/durajet/internal/config"
)

// throughContext connects as a context of the nats CLI says.
func throughContext(name string, options []nats.Option) (*nats.Conn, error) {
	var servers config.Connection
	nc, settings, err := natscontext.Connect(name, append(options, func(o *nats.Options) error {
		servers.Server = strings.Join(o.Servers, ",")
		return nil
	})...)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errors.New("its url does not parse") // the error would quote it, password and all
	}
	switch {
	case IsUnreachable(err) && servers.Server != "":
		return nil, fmt.Errorf("%s: %w", servers.Address(), err)
	case err != nil:
		return nil, err
	case settings.JSDomain != "" || settings.JSAPIPrefix != "":
		nc.Close()
		return nil, errors.New("it names a JetStream domain or API prefix, and Durajet uses neither: connect to a server of that domain or account")
	}
	return nc, nil
}
