package commands_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// Forty logins on one cluster stand for forty servers. Each gets the whole default set.
func TestAddFortyServers(t *testing.T) {
	t.Parallel()
	source := pgtest.Private(t, "max_connections=300").NewDatabase(t)
	var names []string
	setUp := "CREATE ROLE db40 LOGIN PASSWORD 'another';"
	for i := 1; i <= 38; i++ {
		names = append(names, fmt.Sprintf("db%02d", i))
		setUp += fmt.Sprintf("CREATE ROLE db%02d LOGIN PASSWORD 'the secret' IN ROLE pg_monitor;", i)
	}
	source.Exec(setUp)
	const objects = "SELECT (SELECT count(*) FROM pg_class), (SELECT count(*) FROM pg_proc), (SELECT count(*) FROM pg_extension)"
	before := source.Rows(objects)[0]
	closed, err := pgtest.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	e := hosttest.New(t, nil)
	e.Write("monitor.password", "the secret\n")
	e.Configure(`
defaults: {password_file: monitor.password, tags: [prod]}
servers:
  - names: [%s, db40]
    url: %s
  - {name: db39, url: "postgres://monitor@127.0.0.1:%d/app"}`, strings.Join(names, ", "), source.URLFor("{name}"), closed)

	hosttest.Binary(t)
	began := time.Now()
	stdout, stderr, code := e.Run("check")
	t.Logf("check took %s:\n%s%s", time.Since(began), stdout, stderr)
	causes := regexp.MustCompile(`^server "db40": .*password.*\nserver "db39": cannot connect.*refused.*\n$`)
	if code != 1 || !causes.MatchString(stderr) || time.Since(began) > time.Minute {
		t.Errorf("check exited %d, and should name just the two causes within a minute", code)
	}
	if !regexp.MustCompile(`38 servers \(db01 … db38\) +ok`).MatchString(stdout) || strings.Count(stdout, "\n") > 30 {
		t.Error("check should say once what 38 servers share")
	}

	e.Start()
	hosttest.Eventually(t, "38 servers to have data", func() bool {
		return e.Rows("SELECT count(DISTINCT server_id) FROM pg_database_size_stats")[0] == "38"
	})
	if after := source.Rows(objects)[0]; after != before {
		t.Errorf("the source had %s objects, and has %s", before, after)
	}
}
