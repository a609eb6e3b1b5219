// Package channel sends one alert message to a webhook, Slack, Teams, PagerDuty or a mail server.
//
// Text from servers stays text in every format, and no error holds a secret. Start at [Send].
package channel

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/supervisor"
)

// Timeout is how long one attempt may take.
const Timeout = 15 * time.Second

// Error is a failed attempt.
type Error struct {
	Reason string
	// Final says that the service refuses this message, so that trying again is no use.
	Final bool
	// RetryAfter is how long the service asked to be left alone, if it did.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Reason }

// target is a channel with its secrets read.
type target struct {
	*config.Channel
	url    *url.URL
	secret string
}

// open reads the secrets for each attempt, so that a changed file needs no reload.
func open(c *config.Channel) (t target, err error) {
	t.Channel = c
	if t.url, err = c.Endpoint(); err != nil {
		return t, err
	}
	if t.secret, err = c.Secret(); err != nil {
		return t, err
	}
	switch c.Type {
	case config.Webhook:
		_, err = signingKey(t.secret)
	case config.SMTP:
		_, err = t.mailOptions()
	}
	return t, err
}

// Check reports a secret that cannot be read or used. It sends nothing.
func Check(c *config.Channel) error {
	_, err := open(c)
	return err
}

var senders = map[string]func(target, context.Context, Message) error{
	config.Webhook: target.webhook, config.Slack: target.slack, config.Teams: target.teams, config.PagerDuty: target.pagerDuty, config.SMTP: target.mail,
}

// Send makes one attempt. An error is an [*Error].
func Send(ctx context.Context, c *config.Channel, m Message) error {
	t, err := open(c)
	if err != nil {
		return &Error{Reason: err.Error()}
	}
	return t.attempt(ctx, func(ctx context.Context) error { return senders[c.Type](t, ctx, m) })
}

func (t target) attempt(ctx context.Context, send func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("no answer within %s", Timeout))
	defer cancel()
	err := send(ctx)
	if err == nil {
		return nil
	}
	failure, answered := errors.AsType[*Error](err)
	if !answered {
		if failure = (&Error{Reason: err.Error()}); ctx.Err() != nil {
			failure.Reason = context.Cause(ctx).Error()
		}
	}
	const longest = 300
	failure.Reason = Cut(output.Safe(t.redact(failure.Reason)), longest)
	return failure
}

// redact masks what a service may have repeated in its answer: the secret, and the URL but for its host.
func (t target) redact(text string) string {
	var redactor supervisor.Redactor
	redactor.Add("", t.secret)
	if t.url != nil {
		redactor.Add(t.url.String(), t.url.RequestURI())
		const shortestToken = 8
		for part := range strings.FieldsFuncSeq(t.url.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) }) {
			if plain, _ := url.PathUnescape(part); len(part) >= shortestToken {
				redactor.Add("", part)
				redactor.Add("", plain)
			}
		}
	}
	return redactor.Text(text)
}
