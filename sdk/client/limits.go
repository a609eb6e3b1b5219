package client

import (
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
)

// Limits on what a plugin may say beside its rows, most of which the host keeps.
const (
	// MaxAnswerSize is for every call but Collect.
	MaxAnswerSize = 16 << 20
	// MaxDatabases is the most that one collector may fan out over on one server.
	MaxDatabases = 10_000
	// MaxLogRate is the most lines a second that are logged of one plugin.
	MaxLogRate = 1000

	maxDatabaseName = 512
	maxWarnings     = 20
	maxMessage      = 4 << 10
)

var withRows = []grpc.CallOption{grpc.MaxCallRecvMsgSize(protocol.MaxMessageSize), grpc.ForceCodecV2(pooledRows)}

// shorten masks before it cuts, as a log line is.
func (p *Plugin) shorten(text string) string {
	if len(text) <= maxMessage+maxSecret {
		return text
	}
	masked := p.process.command.Mask(text[:maxMessage+maxSecret])
	return strings.ToValidUTF8(masked[:max(len(masked)-maxSecret, 0)], "") + "… (the rest is cut)"
}

// errorOf takes an error off the wire, cut to size.
func (p *Plugin) errorOf(wire *protocol.Error) error {
	if wire != nil {
		wire.Message = p.shorten(wire.Message)
	}
	return wire.Err()
}

func (p *Plugin) limitTrailer(trailer *protocol.Trailer) error {
	if len(trailer.State) > protocol.MaxStateSize {
		return schemas.Errorf(schemas.Data, "the plugin's state is over %d MiB; keep only a bookmark in it", protocol.MaxStateSize>>20)
	}
	if len(trailer.Warnings) > maxWarnings {
		trailer.Warnings = slices.Clone(trailer.Warnings[:maxWarnings])
	}
	for i, warning := range trailer.Warnings {
		trailer.Warnings[i] = p.shorten(warning)
	}
	return nil
}

func (p *Plugin) limitProbe(request *protocol.ProbeRequest, response *protocol.ProbeResponse) {
	response.Version, response.Edition = p.shorten(response.Version), p.shorten(response.Edition)
	if len(response.Plans) > len(request.Collectors) {
		maps.DeleteFunc(response.Plans, func(name string, _ *protocol.Plan) bool { return !slices.Contains(request.Collectors, name) })
	}
	for name, plan := range response.Plans {
		err := p.errorOf(plan.GetError())
		switch databases := plan.GetDatabases(); {
		case len(databases) > MaxDatabases:
			err = schemas.Errorf(schemas.Data, "it would run on %d databases, and the limit is %d; choose some with the databases option", len(databases), MaxDatabases)
		case slices.ContainsFunc(databases, func(name string) bool { return len(name) > maxDatabaseName }):
			err = schemas.Errorf(schemas.Data, "plugin %q named a database of over %d bytes; correct its probe", p.Name, maxDatabaseName)
		}
		if err != nil {
			response.Plans[name] = &protocol.Plan{Error: protocol.FromError(err), FansOut: plan.GetFansOut()}
		}
	}
}
