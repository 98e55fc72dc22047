// Package ui serves the web page: the files in static/, and the JSON that they read.
package ui

import (
	"embed"
	"io/fs"
	"net/http"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/durajet/durajet/pkg/events"
)

//go:embed static
var static embed.FS

// Config says what a Server shows, and to whom.
type Config struct {
	Access Access
	Hub    string       // the only hub to show; empty for all
	Codec  events.Codec // encodes what is typed into the page, and decodes what it shows
}

// Server is the page of the hubs that one connection can see.
type Server struct {
	access    Access
	routes    *http.ServeMux
	hubs      *hubs
	runs      *runs
	pacer     *pacer
	downloads *semaphore.Weighted
}

// New takes a connection that no role uses, so that the page's reads are never in the way of theirs.
func New(nc *nats.Conn, config Config) *Server {
	s := &Server{
		access: config.Access, routes: http.NewServeMux(), runs: newRuns(), pacer: newPacer(),
		hubs:      &hubs{conn: nc, only: config.Hub, codec: config.Codec, opened: map[string]*openHub{}},
		downloads: semaphore.NewWeighted(maxDownloads),
	}
	files, _ := fs.Sub(static, "static") // the name is valid
	s.routes.Handle("GET /static/{file}", http.StripPrefix("/static", http.FileServerFS(files)))
	for _, page := range []string{
		"/{$}", "/hubs/{hub}", "/hubs/{hub}/instances", "/hubs/{hub}/instance",
		"/hubs/{hub}/breakers", "/hubs/{hub}/schedules", "/hubs/{hub}/schedule",
	} {
		s.routes.HandleFunc("GET "+page, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "page.html") })
	}
	s.Handle("GET /api/hubs", answer(paced(s, s.hubs.list)))
	s.Handle("GET /api/hubs/{hub}/overview", answer(paced(s, inHub(s, (*openHub).overview))))
	s.Handle("GET /api/hubs/{hub}/instances", answer(paced(s, inHub(s, list))))
	s.Handle("GET /api/hubs/{hub}/instance", answer(paced(s, inHub(s, s.instance))))
	s.Handle("GET /api/hubs/{hub}/events", answer(paced(s, inHub(s, s.events))))
	s.Handle("GET /api/hubs/{hub}/part", answer(paced(s, inHub(s, s.clippedPart))))
	s.Handle("GET /api/hubs/{hub}/download", http.HandlerFunc(s.download))
	s.Handle("GET /api/hubs/{hub}/tripped", answer(paced(s, inHub(s, (*openHub).tripped))))
	s.Handle("GET /api/hubs/{hub}/breakers", answer(paced(s, inHub(s, (*openHub).breakers))))
	s.Handle("GET /api/hubs/{hub}/schedules", answer(paced(s, inHub(s, (*openHub).schedules))))
	s.Handle("GET /api/hubs/{hub}/schedule", answer(paced(s, inHub(s, (*openHub).schedule))))
	s.Handle("GET /api/hubs/{hub}/ticks", answer(paced(s, previewTicks)))
	s.Handle("GET /api/hubs/{hub}/batch", answer(inHub(s, (*openHub).batch)))
	s.Handle("POST /api/hubs/{hub}/batch/count", answer(paced(s, inHub(s, (*openHub).countBatch))))
	s.Handle("POST /api/hubs/{hub}/batch/run", answer(inHub(s, (*openHub).runBatch)))
	s.Handle("POST /api/hubs/{hub}/breaker/{action}", answer(inHub(s, act[breakerOrder])))
	s.Handle("POST /api/hubs/{hub}/schedule/{action}", answer(inHub(s, act[scheduleOrder])))
	s.Handle("POST /api/hubs/{hub}/{action}", answer(inHub(s, act[order])))
	return s
}

// Handle adds a route, such as /metrics, that needs the token if there is one.
func (s *Server) Handle(pattern string, handler http.Handler) {
	s.routes.Handle(pattern, s.access.private(handler))
}

// policy lets the page load its own files and nothing else, and makes it an error to turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if err := s.access.checkAddressee(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	s.routes.ServeHTTP(w, r)
}
