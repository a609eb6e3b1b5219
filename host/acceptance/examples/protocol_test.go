package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

func TestTheProtocolPageNamesEachVariableAndCall(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(hosttest.Root(), "docs", "protocol.md"))
	must(t, err)
	names := append([]string{protocol.CookieKey, protocol.CookieValue, protocol.LogLevelKey}, client.AllowedEnv...)
	calls := protocol.File_tidemark_proto.Services().ByName("Plugin").Methods()
	for i := range calls.Len() {
		names = append(names, string(calls.Get(i).Name()))
	}
	for _, name := range names {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/protocol.md does not name %s", name)
		}
	}
}
