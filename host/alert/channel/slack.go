package channel

import (
	"context"
	"strings"
)

// slackEscapes are the characters from which Slack makes mentions and links.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// slack posts to an incoming webhook. Slack reads no markup in plain_text; the text beside the blocks is for notifications.
func (t target) slack(ctx context.Context, m Message) error {
	const longestHeader, longestSection = 150, 3000
	block := func(kind, text string, longest int) object {
		return object{"type": kind, "text": object{"type": "plain_text", "text": Cut(text, longest), "emoji": false}}
	}
	lines := m.Lines()
	if len(m.Title()) > longestHeader {
		lines = append([]string{m.Title()}, lines...)
	}
	blocks := []object{block("header", m.Title(), longestHeader), block("section", strings.Join(lines, "\n"), longestSection)}
	if m.Link != "" {
		blocks = append(blocks, object{"type": "section", "text": object{"type": "mrkdwn", "text": "<" + slackEscapes.Replace(m.Link) + "|" + linkText + ">"}})
	}
	return t.post(ctx, encode(object{
		"text": slackEscapes.Replace(m.Title()), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		"blocks": blocks,
	}), nil)
}
