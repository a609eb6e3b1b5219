package sdk

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/tidemark/tidemark/schemas/protocol"
)

// Hosted reports whether a Tidemark host started this process as a plugin.
func Hosted() bool { return os.Getenv(protocol.CookieKey) == protocol.CookieValue }

// Serve runs the plugin until its host ends. Call it from main; it does not return.
func Serve(p Plugin) {
	if !Hosted() {
		fmt.Fprintln(os.Stderr, "This is a Tidemark plugin. Put it in the host's plugin_dir as tidemark-plugin-NAME, or try it with: tidemark plugin test PATH")
		os.Exit(1)
	}
	log := hclog.New(&hclog.LoggerOptions{Level: hclog.LevelFromString(os.Getenv(protocol.LogLevelKey)), Output: os.Stderr, JSONFormat: true})
	s := newService(p, log)
	exit := func() {
		time.AfterFunc(time.Second, func() { os.Exit(0) })
		s.releaseAll()
		os.Exit(0)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends when the host does, however it ends
		exit()
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: protocol.Version, MagicCookieKey: protocol.CookieKey, MagicCookieValue: protocol.CookieValue},
		Plugins:         plugin.PluginSet{"tidemark": registrar{service: s}},
		Logger:          log,
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			// Standing workers keep their grown stacks; a new goroutine grows one for every run.
			const workers = 64
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(protocol.MaxMessageSize), grpc.NumStreamWorkers(workers), grpc.WriteBufferSize(protocol.BufferSize),
				grpc.StaticStreamWindowSize(protocol.BufferSize), grpc.StaticConnWindowSize(protocol.ConnectionWindow))...)
		},
	})
	exit()
}

type registrar struct {
	plugin.NetRPCUnsupportedPlugin
	service *service
}

func (r registrar) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	protocol.RegisterPluginServer(server, r.service)
	return nil
}

func (registrar) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return protocol.NewPluginClient(conn), nil
}
