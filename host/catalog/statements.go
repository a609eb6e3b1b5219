package catalog

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

// Statements gathers every plugin's SQL and grants for an engine version. It contacts no server.
func (c *Catalog) Statements(ctx context.Context, engine, version string) (*protocol.StatementsResponse, error) {
	if engines := c.engines(); !slices.Contains(engines, engine) {
		return nil, fmt.Errorf("unknown engine %q; %s", engine, schemas.Suggest(engine, engines))
	}
	ctx, cancel := context.WithTimeout(ctx, client.StartTimeout)
	defer cancel()
	all := &protocol.StatementsResponse{}
	for _, p := range c.plugins {
		if p.Loaded == nil {
			continue
		}
		response, err := p.Loaded.RPC.Statements(ctx, &protocol.StatementsRequest{Engine: engine, Version: version})
		if err == nil {
			proto.Merge(all, response)
		} else if status.Code(err) != codes.Unimplemented {
			return nil, fmt.Errorf("plugin %q: %s", p.Name, status.Convert(err).Message())
		}
	}
	return all, nil
}
