package config

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// errBadURL quotes nothing: in a URL that does not parse, there is no telling which part is the password.
var errBadURL = errors.New("not a URL such as nats://host:4222 (or tls, ws, wss); percent-encode any of /?#,% in a password")

func serverURLs(field *string) func(string) error {
	return func(text string) error {
		*field = text
		_, err := parseServers(text)
		return err
	}
}

// parseServers reads a list as nats.Connect does, and refuses one in which a password could pass for a host.
func parseServers(list string) (servers []*url.URL, _ error) {
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			if len(servers) > 0 && servers[len(servers)-1].User == nil && strings.Contains(text, "@") {
				return nil, errBadURL
			}
			text = "nats://" + text
		}
		server, err := url.Parse(text)
		if err != nil || !isServer(server) {
			return nil, errBadURL
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return nil, errBadURL
	}
	return servers, nil
}

func isServer(u *url.URL) bool {
	_, portErr := strconv.ParseUint("0"+u.Port(), 10, 16)
	return slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) && u.Hostname() != "" && portErr == nil &&
		!strings.Contains(u.Path+u.RawQuery+u.Fragment, "@")
}

// Address is Server without its credentials.
func (c Connection) Address() string {
	if c.Context != "" {
		return "context " + c.Context
	}
	servers, _ := parseServers(c.Server)
	addresses := make([]string, len(servers))
	for i, server := range servers {
		addresses[i] = server.Scheme + "://" + server.Host
	}
	return strings.Join(addresses, ",")
}

func (c Connection) check() error {
	if c.Context != "" {
		if c != (Connection{Context: c.Context, Server: c.Server}) {
			return errors.New("context is set together with credentials or TLS files, and brings its own: choose one")
		}
		return nil
	}
	var ways []string
	servers, _ := parseServers(c.Server)
	for way, given := range map[string]bool{
		"creds": c.Creds != "", "nkey": c.NKey != "", "user": c.User != "", "token": c.Token != "",
		"credentials in the server's URL": slices.ContainsFunc(servers, func(u *url.URL) bool { return u.User != nil }),
	} {
		if given {
			ways = append(ways, way)
		}
	}
	slices.Sort(ways)
	switch {
	case len(ways) > 1:
		return errors.New(strings.Join(ways, " and ") + " are set together: choose one way to sign in")
	case c.Password != "" && c.User == "":
		return errors.New("password is set and user is not")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("tls-cert and tls-key go together: set both")
	}
	return nil
}

var urlCredentials = regexp.MustCompile(`://\S*@`)

// Redact hides the credentials of URLs in a message, which can quote one that was typed in the wrong place.
func Redact(message string) string { return urlCredentials.ReplaceAllString(message, "://***@") }
