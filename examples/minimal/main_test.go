package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tidemark/tidemark/sdk/plugintest"
)

func TestConformance(t *testing.T) {
	file := filepath.Join(t.TempDir(), "dpkg.log")
	feed := func(events []plugintest.Event) error {
		var log []byte
		for _, e := range events {
			log = fmt.Appendf(log, "%s upgrade package%d:amd64 1.0 1.1\n", e.At.Format(time.DateTime), e.ID)
		}
		return os.WriteFile(file, log, 0o600)
	}
	plugintest.Run(t, plugintest.Config{
		Servers: []plugintest.Server{{CollectorOptions: map[string]string{"package_changes": fmt.Sprintf(`{"file": %q}`, file)}}},
		Feeds:   map[string]plugintest.Feed{"package_changes": feed},
	})
}
