package channel

import (
	"context"
	"crypto/rand"
	"os"
	"time"

	"github.com/tidemark/tidemark/host/alert/rule"
	"github.com/tidemark/tidemark/host/config"
)

// Trial sends a firing message that says it is a test and then resolves it, so that no incident stays open.
func Trial(ctx context.Context, c *config.Channel) error {
	machine, _ := os.Hostname()
	key, now := "test-"+rand.Text(), time.Now().UTC().Truncate(time.Second)
	m := Message{
		ID: key + "-1", Key: key, Status: Firing, Severity: rule.Warning, Server: "tidemark", Tags: []string{}, Rule: "test",
		Description: "This is a trial from `tidemark alert test`. Nothing is wrong.", Detail: "It was sent from " + machine + ".", Since: now, At: now,
	}
	if err := Send(ctx, c, m); err != nil || !c.TakesResolved() {
		return err
	}
	m.ID, m.Status = key+"-2", Resolved
	return Send(ctx, c, m)
}
