package api

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	body := io.Writer(w)
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		defer zipped.Close()
		body = zipped
	}
	_ = s.host.WriteMetrics(r.Context(), body, r.URL.Query().Get("streams") != "false") // a host that serves is ready, so the client has gone
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	problems := append([]string{}, s.host.Health(r.Context())...)
	if w.Header().Set("Content-Type", "application/json"); len(problems) > 0 {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"healthy": len(problems) == 0, "problems": problems}) // the client has gone
}
