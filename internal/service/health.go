package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

const httpTimeout = 3 * time.Second

// HandleHealth answers GET /healthz with 200 or 503.
func HandleHealth(routes *http.ServeMux, healthy func() bool) {
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !healthy() {
			http.Error(w, "not ready", http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n")) // the status is the answer
	})
}

// ServeHTTP serves in the background until stop is called.
func ServeHTTP(listener net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: httpTimeout}
	go func() { _ = server.Serve(listener) }() // it ends only when closed
	return func() { _ = server.Close() }
}

// Probe asks the process that listens on address. Dialling an empty or unspecified host reaches this machine.
func Probe(address string) error {
	if address == "" {
		return errors.New("--check-health needs the address to ask: set --health or DURAJET_HEALTH")
	}
	ctx, cancel := context.WithTimeout(context.Background(), httpTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return err
	}
	response, err := new(http.Transport).RoundTrip(request) // a transport of its own heeds no HTTP_PROXY
	if err != nil {
		return fmt.Errorf("unhealthy: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("unhealthy: %s", response.Status)
	}
	return nil
}
