package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidemark/tidemark/sdk/plugintest"
)

const accessKey = "TESTACCESSKEY"

var staticCredentials = []string{"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=test-secret-key", "AWS_EC2_METADATA_DISABLED=true"}

// mock is Performance Insights on loopback. Any other request to it fails the test.
type mock struct {
	t   *testing.T
	url string

	mu         sync.Mutex
	points     map[string]map[int64]any // by metric and time; nil is a point without a value
	serverless bool
	refusal    string // if set, the body of every answer
}

type metric struct{ Metric string }

type metricsRequest struct {
	ServiceType, Identifier, NextToken  string
	MetricQueries                       []metric
	StartTime, EndTime, PeriodInSeconds int64
}

func newMock(t *testing.T) *mock {
	m := &mock{t: t}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// env keeps a plugin from the user's AWS files, and sends to the mock whatever it might ask of anyone else.
func (m *mock) env(more ...string) []string {
	return append([]string{
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + m.url, "HTTP_PROXY=" + m.url, "HTTPS_PROXY=" + m.url,
	}, more...)
}

func (m *mock) options() string {
	return fmt.Sprintf(`{"rds": {"resource_id": "db-TEST", "region": "eu-west-1", "endpoint": %q}}`, m.url)
}

func (m *mock) change(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *mock) feed(events []plugintest.Event) error {
	total := map[int64]any{}
	for _, e := range events {
		total[e.At.Unix()] = e.ID
	}
	m.change(func() { m.points = map[string]map[int64]any{"os.cpuUtilization.total.avg": total} })
	return nil
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	signature := r.Header.Get("Authorization")
	if r.Header.Get("X-Amz-Target") != "PerformanceInsightsv20180227.GetResourceMetrics" ||
		!strings.Contains(signature, "Credential="+accessKey+"/") || !strings.Contains(signature, "/eu-west-1/pi/aws4_request") {
		m.t.Errorf("a request that is no signed GetResourceMetrics: %s %s", r.Method, r.RequestURI)
		http.NotFound(w, r)
		return
	}
	var request metricsRequest
	if json.NewDecoder(r.Body).Decode(&request) != nil {
		return // cut off by a cancel
	}
	switch {
	case m.refusal != "":
		http.Error(w, m.refusal, http.StatusBadRequest)
	case !m.accepts(request):
		http.Error(w, `{"__type": "InvalidArgumentException", "Message": "bad request"}`, http.StatusBadRequest)
	default:
		_ = json.NewEncoder(w).Encode(m.page(request))
	}
}

func (m *mock) accepts(r metricsRequest) bool {
	capacity := slices.ContainsFunc(r.MetricQueries, func(q metric) bool { return strings.HasPrefix(q.Metric, "os.general.") })
	return r.ServiceType == "RDS" && r.Identifier == "db-TEST" && r.PeriodInSeconds == 60 && (m.serverless || !capacity) &&
		r.StartTime < r.EndTime && r.StartTime >= time.Now().Add(-7*24*time.Hour).Unix()
}

// page answers for four metrics at a time. As at AWS, a point is stamped with the end of its minute.
func (m *mock) page(r metricsRequest) map[string]any {
	const size = 4
	first, _ := strconv.Atoi(r.NextToken)
	queries, answer := r.MetricQueries[first:], map[string]any{}
	if len(queries) > size {
		queries, answer["NextToken"] = queries[:size], strconv.Itoa(first+size)
	}
	var list []any
	for _, query := range queries {
		var points []any
		for at, value := range m.points[query.Metric] {
			if r.StartTime < at && at <= r.EndTime {
				points = append(points, map[string]any{"Timestamp": at, "Value": value})
			}
		}
		list = append(list, map[string]any{"Key": query, "DataPoints": points})
	}
	answer["MetricList"] = list
	return answer
}
