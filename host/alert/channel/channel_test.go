package channel_test

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/config"
)

// markup is a name that each service would act on, if it were not kept as text.
const markup = "<!channel> *b* [x](http://example.invalid) {{DATE(2026-01-01T00:00:00Z)}} =?utf-8?q?x?= é\r\nBcc: x@example.invalid"

var firing = channel.Message{
	ID: "key-1", Key: "key", Status: channel.Firing, Severity: "critical", Server: "sales", Tags: []string{"prod"}, Rule: "failed_job", Subject: markup,
	Value: new(2.345), Unit: "failures", Description: "A job has failed.", Detail: markup,
	Since: time.Date(2026, 6, 10, 12, 0, 0, 0, time.UTC), At: time.Date(2026, 6, 10, 12, 5, 0, 0, time.UTC),
}

func resolved() channel.Message {
	m := firing
	m.ID, m.Status = "key-2", channel.Resolved
	return m
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func channelOf(t *testing.T, kind, url, secret string) *config.Channel {
	c := &config.Channel{Type: kind, Address: config.Address{URL: url}}
	if secret != "" {
		c.SecretEnv = "CHANNEL_SECRET"
		t.Setenv(c.SecretEnv, secret)
	}
	return c
}

// posted sends a message, decodes the body, and gives it with its headers.
func posted(t *testing.T, kind, secret string, m channel.Message, into any) (header http.Header, body []byte) {
	t.Helper()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		header = r.Header
		body, _ = io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
	})
	if err := errors.Join(channel.Send(t.Context(), channelOf(t, kind, url, secret), m), json.Unmarshal(body, into)); err != nil {
		t.Fatal(err)
	}
	return header, body
}

func TestWebhookIsSigned(t *testing.T) {
	for secret, key := range map[string]string{"plain words": "plain words", "whsec_" + base64.StdEncoding.EncodeToString([]byte("key bytes")): "key bytes", "": ""} {
		var got channel.Message
		header, body := posted(t, config.Webhook, secret, firing, &got)
		mac := hmac.New(sha256.New, []byte(key))
		fmt.Fprintf(mac, "%s.%s.%s", header.Get("webhook-id"), header.Get("webhook-timestamp"), body)
		want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
		if secret == "" {
			want = ""
		}
		stamp, _ := strconv.ParseInt(header.Get("webhook-timestamp"), 10, 64)
		if header.Get("webhook-signature") != want || header.Get("webhook-id") != firing.ID || time.Since(time.Unix(stamp, 0)).Abs() > 5*time.Minute {
			t.Errorf("got %v, want the signature %q", header, want)
		}
		if got.Subject != markup || *got.Value != 2.345 || !got.Since.Equal(firing.Since) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestSlackGetsPlainTextWithinItsLimits(t *testing.T) {
	m := firing
	m.Subject, m.Detail = markup+strings.Repeat("é", 100), strings.Repeat("é\x00", 2000)
	var got struct {
		Text   string
		Mrkdwn *bool
		Blocks []struct {
			Type string
			Text struct{ Type, Text string }
		}
	}
	posted(t, config.Slack, "", m, &got)
	if strings.ContainsAny(got.Text, "<>") || !strings.Contains(got.Text, "&lt;!channel&gt;") || got.Mrkdwn == nil || *got.Mrkdwn || len(got.Blocks) != 2 {
		t.Fatalf("got %+v", got)
	}
	for _, block := range got.Blocks {
		text, longest := block.Text.Text, map[string]int{"header": 150, "section": 3000}[block.Type]
		if block.Text.Type != "plain_text" || utf8.RuneCountInString(text) > longest || strings.Contains(text, "\ufffd") || !strings.HasPrefix(text, "CRITICAL: failed_job on sales") {
			t.Errorf("got %+v", block)
		}
	}
}

func TestEachServiceGetsTheLinkInItsOwnForm(t *testing.T) {
	m := firing
	m.Link = "https://monitor.example/#/server/sales?from=a&to=b"
	for kind, want := range map[string]string{
		config.Webhook:   "link:" + m.Link,
		config.Slack:     "text:<https://monitor.example/#/server/sales?from=a&amp;to=b|Open the dashboard> type:mrkdwn",
		config.Teams:     "actions:[map[title:Open the dashboard type:Action.OpenUrl url:" + m.Link,
		config.PagerDuty: "links:[map[href:" + m.Link,
	} {
		var got map[string]any
		if posted(t, kind, "key", m, &got); !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("%s: got %v, want %s", kind, got, want)
		}
	}
}

func TestTeamsGetsACardOfTextRuns(t *testing.T) {
	var got struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct {
				Type, Version string
				Body          []struct {
					Type    string
					Inlines []struct{ Type, Text string }
				}
			}
		}
	}
	_, body := posted(t, config.Teams, "", firing, &got)
	if got.Type != "message" || len(got.Attachments) != 1 || got.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" {
		t.Fatalf("got %s", body)
	}
	var text string
	card := got.Attachments[0].Content
	for _, block := range card.Body {
		if text += block.Inlines[0].Text + "\n"; block.Type != "RichTextBlock" || block.Inlines[0].Type != "TextRun" {
			t.Errorf("%+v would be read as Markdown", block)
		}
	}
	if card.Type != "AdaptiveCard" || card.Version != "1.2" || strings.Contains(text, "{{") || !strings.Contains(text, "Value: 2.35 failures\n<!channel> *b*") {
		t.Fatalf("got %s", body)
	}
}

func TestPagerDutyGetsATriggerAndAResolveWithOneKey(t *testing.T) {
	type event struct {
		RoutingKey string `json:"routing_key"`
		Action     string `json:"event_action"`
		DedupKey   string `json:"dedup_key"`
		Payload    struct{ Summary, Source, Severity, Timestamp string }
	}
	m := firing
	m.Subject = strings.Repeat("x", 2000)
	var trigger, resolve event
	posted(t, config.PagerDuty, "routing", m, &trigger)
	posted(t, config.PagerDuty, "routing", resolved(), &resolve)
	if p := trigger.Payload; trigger.Action != "trigger" || trigger.RoutingKey != "routing" || trigger.DedupKey != "key" ||
		len(p.Summary) != 1024 || p.Source != "sales" || p.Severity != "critical" || p.Timestamp != "2026-06-10T12:05:00Z" {
		t.Errorf("got %+v", trigger)
	}
	if resolve != (event{RoutingKey: "routing", Action: "resolve", DedupKey: "key"}) {
		t.Errorf("got %+v", resolve)
	}
}

func failure(t *testing.T, err error) *channel.Error {
	t.Helper()
	failed, ok := errors.AsType[*channel.Error](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	return failed
}

func TestWhichAnswersAreTriedAgain(t *testing.T) {
	for status, final := range map[int]bool{302: false, 400: true, 401: false, 404: false, 413: true, 429: false, 500: false} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/elsewhere" {
				w.Header().Set("Location", "/elsewhere")
				w.Header().Set("Retry-After", "7")
				w.WriteHeader(status)
			}
		})
		if got := failure(t, channel.Send(t.Context(), channelOf(t, config.Webhook, url, ""), firing)); got.Final != final || got.RetryAfter != 7*time.Second {
			t.Errorf("%d: got %+v", status, *got)
		}
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	const path = "/services/SECRETpath?sig=SECRET%2Fquery"
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, key, _ := strings.Cut(string(body), "routing_key")
		http.Error(w, fmt.Sprint(r.URL, " ", r.URL.Path, " ", r.URL.Query(), " ", key), http.StatusForbidden)
	})
	closed := httptest.NewServer(nil)
	closed.Close()
	for _, url := range []string{echo + path, closed.URL + path, "ftp://127.0.0.1" + path, "http://user:SECRET%zz@127.0.0.1/"} {
		c := channelOf(t, config.PagerDuty, url, "SECRETkey")
		for _, err := range []error{channel.Send(t.Context(), c, firing), channel.Beat(t.Context(), &c.Address)} {
			if reason := failure(t, err).Reason; strings.Contains(reason, "SECRET") {
				t.Errorf("got %s", reason)
			}
		}
	}
}

func TestAnUnknownCertificateIsRefused(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	for _, c := range []*config.Channel{channelOf(t, config.Webhook, server.URL, ""), mailChannel(t, "smtps://"+server.Listener.Addr().String(), "")} {
		if reason := failure(t, channel.Send(t.Context(), c, firing)).Reason; !strings.Contains(reason, "certificate") {
			t.Errorf("got %s", reason)
		}
	}
}

func TestASilentServiceIsLeftWhenTheAttemptEnds(t *testing.T) {
	server := httptest.NewUnstartedServer(nil) // it listens, and never answers
	defer server.Close()
	address := server.Listener.Addr().String()
	for _, c := range []*config.Channel{channelOf(t, config.Webhook, "http://"+address, ""), mailChannel(t, "smtp://"+address, "")} {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, errors.New("stopping"))
		start := time.Now()
		if reason := failure(t, channel.Send(ctx, c, firing)).Reason; reason != "stopping" || time.Since(start) >= channel.Timeout {
			t.Errorf("got %s after %s", reason, time.Since(start))
		}
		cancel()
	}
}
