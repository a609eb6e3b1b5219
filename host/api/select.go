package api

import (
	"context"
	"net/http"

	"github.com/tidemark/tidemark/host/questions"
)

func init() {
	moreRoutes = append(moreRoutes, func(s *Server, mux *http.ServeMux) {
		mux.Handle("POST "+prefix+"select", operation(s.host.Select))
		mux.Handle("POST "+prefix+"ping", operation(func(context.Context, struct{}) (bool, error) { return true, nil }))
	})
}

func (c *Client) Select(ctx context.Context, selection questions.Selection) (questions.Answer, error) {
	return call[questions.Answer](ctx, c, "select", jsonBody(selection))
}

// Answers reports whether the host is still there.
func (c *Client) Answers(ctx context.Context) bool {
	_, err := call[bool](ctx, c, "ping", nil)
	return err == nil
}
