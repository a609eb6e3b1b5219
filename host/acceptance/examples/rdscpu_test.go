package examples_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
)

// startInsights serves one CPU figure a minute, from 10 minutes ago, for as many minutes as count says.
// It is also the plugin's proxy and metadata address, so that a stray request ends here and fails the test.
func startInsights(t *testing.T, e *hosttest.Env, count *atomic.Int64) (url, variables string) {
	first := time.Now().Add(-10 * time.Minute).Truncate(time.Minute).Unix()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetResourceMetrics") || !strings.Contains(r.Header.Get("Authorization"), "=TESTACCESSKEY/") {
			t.Errorf("a request that is no signed GetResourceMetrics: %s %s", r.Method, r.RequestURI)
			http.NotFound(w, r)
			return
		}
		var points []string
		for i := range count.Load() {
			points = append(points, fmt.Sprintf(`{"Timestamp": %d, "Value": %d.5}`, first+60*i, 10+i))
		}
		fmt.Fprintf(w, `{"MetricList": [{"Key": {"Metric": "os.cpuUtilization.total.avg"}, "DataPoints": [%s]}]}`, strings.Join(points, ","))
	}))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "TESTACCESSKEY", "AWS_SECRET_ACCESS_KEY": "test-secret-key", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT": server.URL, "HTTP_PROXY": server.URL, "HTTPS_PROXY": server.URL,
	} {
		e.Environ, variables = append(e.Environ, name+"="+value), variables+name+","
	}
	return server.URL, variables
}

func TestRDSCPUSharesTheBuiltInsTable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the built-in collector reads /proc/stat")
	}
	eachStoreWith(t, "rds-cpu", func(t *testing.T, e *hosttest.Env) {
		var minutes atomic.Int64
		endpoint, variables := startInsights(t, e, &minutes)
		e.Configure(`
plugins: {rds-cpu: {env: [%s]}}
defaults: {collectors: [pg_cpu_utilization, rds_cpu]}
servers:
  - {name: both, url: %[2]q, options: {rds: {resource_id: db-TEST, region: eu-west-1, endpoint: %[3]q}}}
  - {name: plain, url: %[2]q}`, variables, pgtest.New(t).URL, endpoint)
		e.MustRun("check")

		minutes.Store(2)
		e.MustRun("collect")
		minutes.Store(3) // older than the built-in's row, which is now the mark
		e.MustRun("collect", "--collector", "rds_cpu")
		e.MustRun("collect", "--collector", "rds_cpu")

		// The mock gives no user_percent, and the built-in always does.
		const from = " FROM pg_cpu_utilization JOIN servers USING (server_id) WHERE user_percent IS "
		e.Expect("SELECT name, cpu_percent"+from+"NULL ORDER BY sample_time", "both|10.5", "both|11.5", "both|12.5")
		e.Expect("SELECT name"+from+"NOT NULL ORDER BY name", "both", "plain")
		e.Expect("SELECT DISTINCT name, status FROM collection_log JOIN servers USING (server_id) WHERE collector = 'rds_cpu' ORDER BY name",
			"both|ok", "plain|not_applicable")
	})
}
