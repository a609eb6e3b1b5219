package answers_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/host/mcp"
)

type args = map[string]any

// assistant is the SDK's client of `tidemark mcp`. It fails on anything but protocol on stdout.
type assistant struct {
	*sdk.ClientSession
	command *exec.Cmd
	t       testing.TB
}

func connect(t testing.TB, e *hosttest.Env, flags ...string) *assistant {
	t.Helper()
	var log hosttest.Buffer
	command := e.Command(append([]string{"mcp"}, flags...)...)
	command.Stderr = &log
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: command}, nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	t.Cleanup(func() { _ = session.Close() })
	return &assistant{session, command, t}
}

type reply struct {
	From, To, Text string
	Notes          []string
	Tables         []table
	raw            string
}

type table struct {
	Name           string
	Columns, Notes []string
	Rows           [][]any
}

func (a *assistant) try(ctx context.Context, tool string, arguments args) (r reply, err error) {
	result, err := a.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return r, err
	}
	if r.raw = result.Content[0].(*sdk.TextContent).Text; len(r.raw) > mcp.MaxBytes {
		a.t.Errorf("%s %v gave %d bytes", tool, arguments, len(r.raw))
	}
	if result.IsError {
		return r, errors.New(r.raw)
	}
	return r, json.Unmarshal([]byte(r.raw), &r)
}

func (a *assistant) call(tool string, arguments args) reply {
	a.t.Helper()
	r, err := a.try(a.t.Context(), tool, arguments)
	if err != nil {
		a.t.Fatalf("%s %v: %v", tool, arguments, err)
	}
	return r
}

// column gives the values of one table's column.
func (r reply) column(name, column string) (values []string) {
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			if t.Name == name {
				values = append(values, fmt.Sprint(row[slices.Index(t.Columns, column)]))
			}
		}
	}
	return values
}

func holds(t testing.TB, what string, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.4000s", what, part, text)
		}
	}
}
