package channel

import (
	"context"
	"net/url"
	"strings"
)

// pagerDuty sends an event to the Events API v2. The alert's key joins a resolve to its triggers.
func (t target) pagerDuty(ctx context.Context, m Message) error {
	if t.url == nil {
		t.url = &url.URL{Scheme: "https", Host: "events.pagerduty.com", Path: "/v2/enqueue"}
	}
	event := object{"routing_key": strings.TrimSpace(t.secret), "dedup_key": m.Key, "event_action": "resolve"}
	if m.Status == Firing {
		const longestSummary = 1024
		event["event_action"], event["client"] = "trigger", "Tidemark"
		event["payload"] = object{
			"summary": Cut(m.Title(), longestSummary), "source": m.Server, "severity": m.Severity, "timestamp": m.At, "class": m.Rule,
			"custom_details": object{"subject": m.Subject, "value": FormatValue(m.Value, m.Unit), "description": m.Description, "detail": m.Detail, "tags": m.Tags},
		}
		if m.Link != "" {
			event["links"] = []object{{"href": m.Link, "text": linkText}}
		}
	}
	return t.post(ctx, encode(event), nil)
}
