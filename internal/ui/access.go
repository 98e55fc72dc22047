package ui

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/durajet/durajet/pkg/events"
)

// Access says who may use the page.
type Access struct {
	token string
	hosts []string
	// Link opens the page. It holds the token if that was generated, as nobody could learn it otherwise.
	Link string
}

// NewAccess settles the access to a listener. hosts are the names, besides its own, by which it is reached.
// If other machines can reach it, by its address or by those names, and token is empty, one is generated.
func NewAccess(address net.Addr, token string, hosts []string) Access {
	bound := address.(*net.TCPAddr)
	shown := *bound
	if bound.IP.IsUnspecified() {
		shown.IP = net.IPv4(127, 0, 0, 1)
	}
	a := Access{token: token, hosts: hosts, Link: "http://" + shown.String()}
	if token == "" && (!bound.IP.IsLoopback() || len(hosts) > 0) {
		a.token = rand.Text()
		a.Link += "/#token=" + a.token // a fragment is sent to no server, so it is in no proxy's log
	}
	return a
}

// checkAddressee refuses what another site's page can make a browser send: a request for that site's own
// name, which it has pointed at this machine, or one that comes from its origin.
func (a Access) checkAddressee(r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !a.isOwn(strings.ToLower(host), r) {
		return fmt.Errorf("this page is not served as %q; if that is its name, add it to --ui-hosts", events.Clip(host, 256))
	}
	switch origin := r.Header.Get("Origin"); origin {
	case "", "http://" + r.Host, "https://" + r.Host:
		return nil
	default:
		return fmt.Errorf("requests from %q are refused: only the page itself may ask", events.Clip(origin, 256))
	}
}

// isOwn ignores the port, which a container or a tunnel changes.
func (a Access) isOwn(host string, r *http.Request) bool {
	if host == "localhost" || slices.Contains(a.hosts, host) {
		return true
	}
	ip, err := netip.ParseAddr(host)
	local, known := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return err == nil && (ip.IsLoopback() || known && local.AddrPort().Addr().Unmap() == ip)
}

// private guards data and actions. The token is no cookie, which every other port of the host would be sent.
func (a Access) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		signedIn := strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(a.token)) == 1
		switch site := r.Header.Get("Sec-Fetch-Site"); {
		case site == "cross-site" || site == "same-site": // an image or a link, which sends no Origin
			refuse(w, &refusal{http.StatusForbidden, "requests from other sites are refused"})
		case a.token != "" && !signedIn:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, &refusal{http.StatusUnauthorized, "the token is missing or wrong"})
		default:
			next.ServeHTTP(w, r)
		}
	})
}
