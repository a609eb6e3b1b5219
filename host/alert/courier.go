package alert

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/storage"
)

const (
	// A failed message waits a second, doubling to longestBackoff, or as long as the service asks up to longestWait.
	longestBackoff = time.Minute
	longestWait    = 10 * time.Minute
	// GiveUpAfter is how long a message is tried for.
	GiveUpAfter = 24 * time.Hour
	// claim keeps other hosts from a message that is being sent.
	claim = 2 * channel.Timeout
	// grace lets a message that is on its way be recorded when the host stops, so that it is not sent again.
	grace = 3 * time.Second
)

// courier empties one channel's outbox. It holds nothing of the store's while it sends, so a dead channel delays only itself.
type courier struct {
	Host
	channel string
	wake    chan struct{}
	// taken is a message that the channel has, and that the store could not be told of.
	taken *storage.Delivery
}

func (c *courier) run(ctx context.Context) {
	sending, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })()
	outbox := complaint{log: c.Log, what: "the outbox of alert messages cannot be used"}
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-due:
		}
		next, err := c.deliver(ctx, sending)
		if outbox.note(ctx, err); err != nil {
			next.rest, next.wait = time.Second, time.Second
		}
		if due = nil; next.wait > 0 {
			due = time.After(next.wait)
		}
		if !sleep(ctx, next.rest) {
			return
		}
	}
}

// pause is how long until a message is due, or 0 for none, and how long the channel is to be left alone whatever comes.
type pause struct{ wait, rest time.Duration }

// deliver sends the messages that are due, each server's in order, until one fails.
func (c *courier) deliver(ctx, sending context.Context) (pause, error) {
	for ctx.Err() == nil {
		if c.taken != nil {
			if err := c.Store.RemoveDelivery(sending, *c.taken); err != nil {
				return pause{}, err
			}
			c.taken = nil
		}
		settings, configured := c.Catalog().Config.Alerts.Channels[c.channel]
		if !configured {
			break
		}
		d, m, err := c.next(ctx)
		if err != nil || d == nil {
			return pause{}, err
		}
		// A longer wait means that the clock has been set back.
		if wait := d.NextAttempt.Sub(c.Now()); wait > 0 && wait <= longestWait && d.Attempts > 0 {
			return pause{wait: wait}, nil
		}
		if rest, err := c.attempt(sending, &settings, *d, m); rest > 0 || err != nil && !errors.Is(err, storage.ErrFenced) {
			return pause{wait: rest, rest: rest}, err
		}
	}
	return pause{}, nil
}

// next is the message of this host's servers that is due soonest, if there is one.
func (c *courier) next(ctx context.Context) (d *storage.Delivery, m channel.Message, err error) {
	heads, err := c.Store.NextDeliveries(ctx, c.channel)
	for i := 0; err == nil && i < len(heads); i++ {
		m = channel.Message{}
		if err = json.Unmarshal([]byte(heads[i].Message), &m); err == nil && c.Watches(m.Server) {
			return &heads[i], m, nil
		}
	}
	return nil, m, err
}

func (c *courier) attempt(ctx context.Context, settings *config.Channel, d storage.Delivery, m channel.Message) (rest time.Duration, err error) {
	d.Attempts, d.NextAttempt = d.Attempts+1, c.Now().Add(claim)
	if err := c.Store.UpdateDelivery(ctx, d, d.Attempts-1); err != nil {
		return 0, err
	}
	failure, failed := errors.AsType[*channel.Error](channel.Send(ctx, settings, m))
	if !failed {
		if err = c.Store.RemoveDelivery(ctx, d); err != nil {
			c.taken = &d
		}
		return 0, err
	}
	log := c.Log.With("channel", c.channel, "server", m.Server, "rule", m.Rule, "error", failure)
	if d.Error = failure.Reason; failure.Final || c.Now().Sub(d.QueuedAt) > GiveUpAfter {
		log.Error("an alert message was given up")
		d.NextAttempt = time.Time{}
	} else {
		if d.Attempts == 1 {
			log.Error("an alert message could not be sent, and will be tried again")
		}
		rest = max(min(time.Second<<min(d.Attempts-1, 10), longestBackoff), min(failure.RetryAfter, longestWait))
		d.NextAttempt = c.Now().Add(rest)
	}
	return rest, c.Store.UpdateDelivery(ctx, d, d.Attempts)
}
