package api

import (
	"context"

	"github.com/tidemark/tidemark/host/questions"
)

func ping(context.Context, struct{}) (bool, error) { return true, nil }

func (c *Client) Select(ctx context.Context, selection questions.Selection) (questions.Answer, error) {
	return call[questions.Answer](ctx, c, "select", jsonBody(selection))
}

// Answers reports whether the host is still there.
func (c *Client) Answers(ctx context.Context) bool {
	_, err := call[bool](ctx, c, "ping", nil)
	return err == nil
}
