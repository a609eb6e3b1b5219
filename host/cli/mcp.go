package cli

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/api"
	"github.com/tidemark/tidemark/host/mcp"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/storage"
)

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "mcp",
		Short:   "Let an assistant read the store, by MCP on stdio",
		Long:    "Serve read-only tools by the Model Context Protocol on stdin and stdout.\nAn assistant starts this command itself. It works with or without a running host.",
		Example: "  tidemark mcp --config /etc/tidemark/tidemark.yaml",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			if _, err := service.New(a.options); err != nil { // a client shows why a server did not start
				return err
			}
			finder := &hostFinder{options: a.options}
			err := mcp.NewServer(a.version, finder.reach).Run(command.Context(), &sdk.StdioTransport{})
			if command.Context().Err() != nil {
				err = nil
			}
			return errors.Join(err, finder.close())
		},
	}
}

// hostFinder gives each call the running host or else its own, since hosts start and stop during a session.
type hostFinder struct {
	options service.Options

	mu    sync.Mutex
	own   *service.Host // it keeps its plugins between calls, but not a DuckDB store
	users int
}

var errHostChanged = errors.New("a host is starting or stopping; try again in a moment")

func (f *hostFinder) reach(ctx context.Context, use func(service.Reader) error) error {
	const patience = 10 * time.Second // longer than a host takes to stop
	for start := time.Now(); ; time.Sleep(storage.LockRetry) {
		if err := f.try(ctx, use); !errors.Is(err, errHostChanged) || ctx.Err() != nil || time.Since(start) > patience {
			return err
		}
	}
}

func (f *hostFinder) try(ctx context.Context, use func(service.Reader) error) error {
	var fresh *service.Host
	options := f.options
	options.OpenDuckDB = func(ctx context.Context, path string) (storage.Store, error) {
		store, err := f.options.OpenDuckDB(ctx, path)
		if errors.Is(err, storage.ErrLocked) {
			if client, _ := api.Find(fresh.Config()); client != nil { // it would never give the lock up
				return nil, errHostChanged
			}
		}
		return store, err
	}
	fresh, err := service.New(options)
	if err != nil {
		return err
	}
	operations, err := operationsOf(fresh, forMemory)
	if err != nil {
		return err
	}
	if client, running := operations.(*api.Client); running {
		if err = use(client); err != nil && ctx.Err() == nil && !client.Answers(ctx) {
			return errors.Join(errHostChanged, err)
		}
		return err
	}
	err = use(f.borrow(fresh))
	return errors.Join(err, f.giveBack())
}

// borrow takes the fresh host in place of the kept one if the config has changed.
func (f *hostFinder) borrow(fresh *service.Host) *service.Host {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.own == nil {
		f.own = fresh
	} else if f.users == 0 && !reflect.DeepEqual(f.own.Config(), fresh.Config()) {
		_ = f.own.Close() // it has written nothing
		f.own = fresh
	}
	f.users++
	return f.own
}

func (f *hostFinder) giveBack() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users > 0 {
		return nil
	}
	return f.own.ReleaseDuckDB()
}

func (f *hostFinder) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.own == nil || f.users > 0 {
		return nil // plugins end with the process
	}
	return f.own.Close()
}
