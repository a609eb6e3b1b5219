package channel

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"
)

// mailOptions requires verified TLS, except on loopback or where the URL says otherwise.
func (t target) mailOptions() ([]mail.Option, error) {
	host, query := t.url.Hostname(), t.url.Query()
	port, policy := "587", mail.TLSMandatory
	plain, login := mail.SMTPAuthPlain, mail.SMTPAuthLogin
	switch {
	case len(query) == 1 && query.Get("tls") == "off" && t.url.Scheme == "smtp":
		port, policy, plain, login = "25", mail.NoTLS, mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc
	case len(query) > 0:
		return nil, errors.New("the only parameter that a mail server's URL takes is tls=off, and only after smtp://; remove the rest")
	case t.url.Scheme == "smtps": // the connection is TLS from the start
		port, policy = "465", mail.NoTLS
	case host == "localhost" || net.ParseIP(host).IsLoopback():
		port, policy, plain, login = "25", mail.NoTLS, mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc
	}
	number, _ := strconv.Atoi(cmp.Or(t.url.Port(), port)) // the URL's parser allows only digits
	options := []mail.Option{mail.WithPort(number), mail.WithTLSPolicy(policy), mail.WithTimeout(Timeout)}
	inURL, _ := t.url.User.Password()
	switch user, password := t.url.User.Username(), cmp.Or(t.secret, inURL); {
	case user == "" && password == "":
		return options, nil
	case user == "" || password == "":
		return nil, errors.New("a mail login needs both a user, as in smtp://user@host, and a password in secret_env or secret_file")
	default:
		return append(options, mail.WithOpportunisticSMTPAuth(plain, login), mail.WithUsername(user), mail.WithPassword(password)), nil
	}
}

func (t target) mail(ctx context.Context, m Message) error {
	err := t.mailTo(ctx, m, t.To...)
	if refusal, ok := errors.AsType[*mail.SendError](err); !ok || refusal.Reason != mail.ErrSMTPRcptTo || refusal.IsTemp() {
		return err
	}
	// One address that has gone must not keep the message from the rest.
	var failures []error
	for _, to := range t.To {
		if err := t.mailTo(ctx, m, to); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return &Error{Reason: errors.Join(failures...).Error(), Final: len(failures) < len(t.To)}
}

func (t target) mailTo(ctx context.Context, m Message, to ...string) error {
	letter := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(letter.From(t.From), letter.To(to...)); err != nil {
		return err
	}
	// A reader would decode what only looks like an encoded word.
	letter.Subject("[Tidemark] " + strings.ReplaceAll(m.Title(), "=?", "= ?"))
	letter.SetMessageIDWithValue(m.ID + "@tidemark.invalid")
	letter.SetGenHeader("Auto-Submitted", "auto-generated")
	letter.SetBodyString(mail.TypeTextPlain, strings.TrimSpace(m.Title()+"\n\n"+strings.Join(m.Lines(), "\n")+"\n\n"+m.Link)+"\n")

	options, _ := t.mailOptions() // checked when the channel was opened
	client, err := mail.NewClient(t.url.Hostname(), append(options, mail.WithDialContextFunc(t.dialer(ctx)))...)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, letter); !letter.IsDelivered() { // a failed goodbye is no reason to send it again
		return err
	}
	return nil
}

// dialer ties a connection to the attempt. The library neither cancels one nor closes it after a failed greeting.
func (t target) dialer(attempt context.Context) mail.DialContextFunc {
	dial := new(net.Dialer).DialContext
	if t.url.Scheme == "smtps" {
		dial = new(tls.Dialer).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err == nil {
			context.AfterFunc(attempt, func() { _ = conn.Close() })
		}
		return conn, err
	}
}
