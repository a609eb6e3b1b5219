package dashboard

import (
	"net/url"
	"strings"
	"time"
)

// Link is the address of a server's overview, from a little before a stretch of time to a little after it.
// It is empty without a base. The name is spelt as serverPath in web/lib/view.js spells it.
func Link(base, server string, from, to time.Time) string {
	if base == "" {
		return ""
	}
	const margin = 15 * time.Minute
	name := strings.ReplaceAll(url.QueryEscape(server), "+", "%20")
	if strings.Trim(name, ".") == "" {
		name = "@" + name
	}
	return base + "#/server/" + name + "?from=" + from.Add(-margin).UTC().Format(time.RFC3339) + "&to=" + to.Add(margin).UTC().Format(time.RFC3339)
}
