//go:build linux

// Package plugins_test runs a real host with plugins that misbehave.
package plugins_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/plugins"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/storage/duckdb"
)

func TestMain(m *testing.M) {
	hosttest.MostlyWaiting()
	hosttest.Main(m, hosttest.Parts{OpenDuckDB: duckdb.Open, Plugin: specimen})
}

// specimen takes a kind and the names of its collectors. It runs in the host's folder.
func specimen(mode string) (p sdk.Plugin) {
	if mode == "" {
		return plugins.Bundle("test")
	}
	words := strings.Fields(mode)
	kind, names := words[0], words[1:]
	if kind == "bare" {
		serveBare(names[0])
	}
	for _, name := range names {
		d := sdk.Declaration{Name: name, Engine: sdk.Local, Kind: sdk.Snapshot, Interval: time.Second}
		switch kind {
		case "feed":
			p.Collectors = append(p.Collectors, feed(d, func(e event) event { return e }))
		case "wider":
			p.Collectors = append(p.Collectors, feed(d, func(e event) widerEvent { return widerEvent{e, "new"} }))
		case "tell", "leak":
			d.Engine = name
			p.Engines = append(p.Engines, sdk.Engine{Name: name, Schemes: []string{name}, Open: overhear})
			p.Collectors = append(p.Collectors, sdk.NewCollector(d, map[string]func(context.Context, *sdk.Run, *sdk.Rows[fact]) error{"tell": tell, "leak": leak}[kind]))
		}
	}
	return p
}

type event struct {
	ID   int64
	At   time.Time
	Body string
}

type widerEvent struct {
	event
	Extra string
}

// feed has an event for each number in NAME.sizes, whose body is that long. NAME.fault holds a way to fail.
func feed[Row any](d sdk.Declaration, row func(event) Row) sdk.Collector {
	d.Kind, d.Key, d.Watermark = sdk.Events, []string{"id"}, sdk.Watermark{Column: "at"}
	return sdk.NewCollector(d, func(_ context.Context, _ *sdk.Run, rows *sdk.Rows[Row]) error {
		sizes, _ := os.ReadFile(d.Name + ".sizes")
		fault, _ := os.ReadFile(d.Name + ".fault")
		for i, word := range strings.Fields(string(sizes)) {
			size, _ := strconv.Atoi(word)
			if err := rows.Add(row(event{int64(i + 1), time.Date(2020, 1, 1, 0, 0, i/5, 0, time.UTC), strings.Repeat("x", size)})); err != nil {
				return err
			}
			if string(fault) == "exit at "+strconv.Itoa(i+1) {
				time.Sleep(200 * time.Millisecond) // for the batch to leave
				os.Exit(3)
			}
		}
		switch string(fault) {
		case "panic":
			go panic("a bug in " + d.Name)
			select {}
		case "hang":
			select {}
		case "unreachable":
			return sdk.Errorf(sdk.Unreachable, "its own endpoint is down")
		}
		time.Sleep(50 * time.Millisecond) // a run that fails at once ends first
		return nil
	})
}

type fact struct{ Name, Value string }

var overheard sync.Map

func overhear(_ context.Context, server *sdk.Server) (any, error) {
	overheard.Store("server "+server.Name, server.Secret)
	return nil, nil
}

// tell gives all that the process knows.
func tell(_ context.Context, _ *sdk.Run, rows *sdk.Rows[fact]) (err error) {
	facts := []fact{{"arguments", strings.Join(os.Args, " ")}}
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		facts = append(facts, fact{name, value})
	}
	for name, secret := range overheard.Range {
		facts = append(facts, fact{name.(string), secret.(string)})
	}
	for i := 0; err == nil && i < len(facts); i++ {
		err = rows.Add(facts[i])
	}
	return err
}

// leak says its secrets in every way that it can, and ends as its server's name says.
func leak(_ context.Context, run *sdk.Run, _ *sdk.Rows[fact]) error {
	secret := run.Server.Secret
	encoded, _ := json.Marshal(run.Server)
	said := fmt.Sprintf("said %s %q %s %s %s %s", secret, secret, url.UserPassword("login", secret), url.QueryEscape(secret), encoded, os.Getenv("LEAK_TOKEN"))
	fmt.Println(said)
	fmt.Fprintln(os.Stderr, said)
	run.Log().Error(said, "field", secret, "nested", map[string]string{"password": secret})
	run.Warnf("%s", said)
	switch run.Server.Name {
	case "fails":
		return sdk.Errorf(sdk.Permission, "%s", said)
	case "panics":
		panic(said)
	case "dies": // the host quotes the first 200 characters of its last words
		fmt.Fprintln(os.Stderr, strings.Repeat(".", 190)+secret)
		time.Sleep(time.Second)
		os.Exit(3)
	}
	return nil
}

// bare is a plugin without the SDK, which would not let it do these things.
type bare struct {
	plugin.NetRPCUnsupportedPlugin
	protocol.UnimplementedPluginServer
	habit  string
	server *grpc.Server
}

func serveBare(habit string) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: protocol.Version, MagicCookieKey: protocol.CookieKey, MagicCookieValue: protocol.CookieValue},
		Plugins:         plugin.PluginSet{"tidemark": &bare{habit: habit}}, GRPCServer: plugin.DefaultGRPCServer,
	})
	time.Sleep(time.Hour)
}

func (b *bare) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	b.server = server
	protocol.RegisterPluginServer(server, b)
	return nil
}

func (*bare) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, nil
}

func (b *bare) Describe(context.Context, *protocol.DescribeRequest) (*protocol.DescribeResponse, error) {
	if b.habit == "demanding" {
		return &protocol.DescribeResponse{RequiredCapabilities: []string{"time_travel"}}, nil
	}
	return &protocol.DescribeResponse{Collectors: []*protocol.Declaration{protocol.FromDeclaration(&specimen("feed bad").Collectors[0].Declaration)}}, nil
}

func (*bare) Configure(context.Context, *protocol.ConfigureRequest) (*protocol.ConfigureResponse, error) {
	return &protocol.ConfigureResponse{}, nil
}

func (b *bare) Collect(_ *protocol.CollectRequest, stream protocol.Plugin_CollectServer) error {
	if os.Remove("bad.fault") == nil {
		go b.server.Stop()
		<-stream.Context().Done()
	}
	return stream.Send(&protocol.CollectResponse{Trailer: &protocol.Trailer{}})
}
