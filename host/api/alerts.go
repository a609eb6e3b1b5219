package api

import (
	"context"

	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/storage"
)

func (c *Client) Alerts(ctx context.Context, _ struct{}) (service.Alerts, error) {
	return call[service.Alerts](ctx, c, "alert/list", nil)
}

func (c *Client) AlertHistory(ctx context.Context, request service.HistoryRequest) ([]service.AlertEvent, error) {
	return call[[]service.AlertEvent](ctx, c, "alert/history", jsonBody(request))
}

func (c *Client) Mute(ctx context.Context, request service.MuteRequest) (storage.Mute, error) {
	return call[storage.Mute](ctx, c, "alert/mute", jsonBody(request))
}

func (c *Client) Unmute(ctx context.Context, request service.MuteRequest) ([]storage.Mute, error) {
	return call[[]storage.Mute](ctx, c, "alert/unmute", jsonBody(request))
}
