package examples_test

import (
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
)

func TestMinimalStoresEachChangeOnceAcrossARotation(t *testing.T) {
	const (
		before = `2025-03-01 02:10:00 startup archives unpack
2025-03-01 02:10:01 upgrade postgresql-16:amd64 16.6-1 16.8-1
2025-03-01 02:10:01 status half-configured postgresql-16:amd64 16.6-1
2025-03-01 02:10:01 upgrade libpq5:amd64 16.6-1 16.`
		finished = before + "8-1\n"
		after    = "2025-03-02 09:00:00 remove pgbouncer:amd64 1.24.0-1 <none>\n"
	)
	eachStoreWith(t, "minimal", func(_ *testing.T, e *hosttest.Env) {
		e.Configure(`
servers: [{name: here, url: "local://", collectors: [package_changes]}]
collectors: {package_changes: {options: {file: %q}}}`, e.Write("dpkg.log", before))
		e.MustRun("collect")

		e.Write("dpkg.log.1", finished)
		e.Write("dpkg.log", after)
		e.MustRun("collect")
		e.MustRun("collect")
		e.Expect("SELECT changed_at, action, package, old_version, new_version FROM package_changes ORDER BY changed_at, package",
			"2025-03-01T02:10:01|upgrade|libpq5:amd64|16.6-1|16.8-1",
			"2025-03-01T02:10:01|upgrade|postgresql-16:amd64|16.6-1|16.8-1",
			"2025-03-02T09:00:00|remove|pgbouncer:amd64|1.24.0-1|<none>")
	})
}
