package api

import (
	"context"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/service"
)

var _ service.Questions = (*Client)(nil)

func (c *Client) Ask(ctx context.Context, request questions.Request) (questions.Answer, error) {
	return call[questions.Answer](ctx, c, "ask", jsonBody(request))
}

func (c *Client) Fleet(ctx context.Context, _ struct{}) (service.Fleet, error) {
	return call[service.Fleet](ctx, c, "fleet", nil)
}

func (c *Client) Collection(ctx context.Context, request service.CollectionRequest) (service.Collection, error) {
	return call[service.Collection](ctx, c, "collection", jsonBody(request))
}
