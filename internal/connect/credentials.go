package connect

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/nats-io/nats.go"

	"github.com/durajet/durajet/internal/config"
)

// credentials tries each option on its own, so that a file that cannot be used is refused by its setting's name.
func credentials(c config.Connection) ([]nats.Option, error) {
	options := []nats.Option{nats.UserInfo(c.User, c.Password), nats.Token(c.Token)}
	for _, file := range []struct {
		setting, path string
		option        nats.Option
	}{
		{"creds", c.Creds, nats.UserCredentials(c.Creds)},
		{"nkey", c.NKey, nkey(c.NKey)},
		{"tls-ca", c.TLSCA, nats.RootCAs(c.TLSCA)},
		{"tls-cert and tls-key", c.TLSCert, nats.ClientCert(c.TLSCert, c.TLSKey)},
	} {
		if file.path == "" {
			continue
		}
		if err := file.option(new(nats.Options)); err != nil {
			if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
				// The path is left out, because people put the secret itself there by mistake.
				err = fmt.Errorf("cannot read the file: %w", unreadable.Err)
			}
			return nil, fmt.Errorf("%s: %w", file.setting, err)
		}
		options = append(options, file.option)
	}
	return options, nil
}

func nkey(seedFile string) nats.Option {
	return func(o *nats.Options) error {
		option, err := nats.NkeyOptionFromSeed(seedFile)
		if err != nil {
			return err
		}
		return option(o)
	}
}
