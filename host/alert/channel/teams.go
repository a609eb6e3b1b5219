package channel

import (
	"context"
	"strings"

	"github.com/tidemark/tidemark/host/alert/rule"
)

// teams posts an Adaptive Card to a workflow's webhook. A TextRun, unlike a TextBlock or a fact, is not read as Markdown.
func (t target) teams(ctx context.Context, m Message) error {
	paragraph := func(text string, run object) object {
		// A card still replaces {{DATE(…)}} and {{TIME(…)}}.
		run["type"], run["text"] = "TextRun", strings.ReplaceAll(text, "{{", "{\u200b{")
		return object{"type": "RichTextBlock", "inlines": []object{run}}
	}
	color := "Warning"
	if m.Status == Resolved {
		color = "Good"
	} else if m.Severity == rule.Critical {
		color = "Attention"
	}
	body := []object{paragraph(m.Title(), object{"weight": "Bolder", "size": "Medium", "color": color})}
	for _, line := range m.Lines() {
		body = append(body, paragraph(line, object{}))
	}
	card := object{"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": body}
	if m.Link != "" {
		card["actions"] = []object{{"type": "Action.OpenUrl", "title": linkText, "url": m.Link}}
	}
	return t.post(ctx, encode(object{
		"type":        "message",
		"attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil, "content": card}},
	}), nil)
}
