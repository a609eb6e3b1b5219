//go:build linux

package fleet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestMetricsAndHealth(t *testing.T) {
	s := newSite(t)
	s.stopWriter()
	s.source.Exec("TRUNCATE orders; INSERT INTO orders (note) SELECT 'x' FROM generate_series(1, 5)")
	h := s.newHost("", "shop", fmt.Sprintf(`{name: 'db1\SALES "é"', url: %q}`, s.source.URL+"_missing")).start()
	s.awaitRuns(3)
	s.awaitRuns(3)
	for _, path := range []string{"/metrics", "/health"} {
		if code, _ := h.get(path, false); code != 401 {
			t.Errorf("%s without the token: %d", path, code)
		}
	}
	if code, body := h.get("/health", true); code != 200 || !strings.Contains(body, `"healthy":true`) {
		t.Errorf("health: %d %s", code, body)
	}

	const orders, down = `{server="shop",collector="orders"}`, `{server="db1\\SALES \"é\""}`
	series, now := h.metrics(""), float64(time.Now().Unix())
	for name, between := range map[string][2]float64{
		`tidemark_server_up{server="shop"}`: {1, 1}, "tidemark_server_up" + down: {0, 0}, "tidemark_server_failing_streams" + down: {3, 3},
		"tidemark_stream_rows_stored_total" + orders: {5, 5}, "tidemark_stream_failing" + orders: {0, 0},
		"tidemark_stream_last_success_timestamp_seconds" + orders: {now - 30, now}, "tidemark_stream_lag_seconds" + orders: {0, 30},
		"tidemark_cache_hits_total": {3, 1e4}, "tidemark_commit_seconds_count": {2, 1e4}, "tidemark_commit_seconds_sum": {1e-5, 60},
		"go_goroutines": {10, 500}, "process_open_fds": {5, 100}, "process_resident_memory_bytes": {1e7, 1e9},
	} {
		if value, found := series[name]; !found || value < between[0] || value > between[1] {
			t.Errorf("%s is %v (found: %v), want %v", name, value, found, between)
		}
	}
	if _, brief := h.get("/metrics?streams=false", true); strings.Contains(brief, "tidemark_stream_") || !strings.Contains(brief, "tidemark_server_up") {
		t.Error(brief)
	}

	h.InstallScript("broken", "exit 3")
	h.Run("reload")
	if code, body := h.get("/health", true); code != 503 || !strings.Contains(body, "tidemark-plugin-broken") {
		t.Errorf("health: %d %s", code, body)
	}
}
