package api

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// backup answers with the copy: a token's holder must not be able to name files on the host.
func (s *Server) backup(w http.ResponseWriter, r *http.Request) {
	stream(w, func() error { return s.host.Backup(r.Context(), w) })
}

func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	return c.download(ctx, "backup", nil, w)
}

// stream answers with what write writes, and then with its error in a trailer.
func stream(w http.ResponseWriter, write func() error) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Trailer", errorTrailer)
	if err := write(); err != nil {
		const longest = 1000 // a client takes a trailer of up to 4 KB
		message := err.Error()
		w.Header().Set(errorTrailer, url.QueryEscape(message[:min(len(message), longest)]))
	}
}
