package channel_test

import (
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/tidemark/tidemark/host/alert/channel"
	"github.com/tidemark/tidemark/host/config"
)

func mailChannel(t *testing.T, url, password string) *config.Channel {
	c := channelOf(t, config.SMTP, url, password)
	c.From, c.To = "Tidemark <tidemark@example.invalid>", []string{"dba@example.invalid", "ops@example.invalid"}
	return c
}

type letter struct {
	user string
	to   []string
	text string
}

// mailSession takes mail for anyone but gone@, from anyone or from a login whose password is "SECRET word".
type mailSession struct {
	letter
	inbox chan letter
}

func (*mailSession) AuthMechanisms() []string             { return []string{sasl.Plain} }
func (*mailSession) Mail(string, *smtp.MailOptions) error { return nil }
func (s *mailSession) Reset()                             { s.to = nil }
func (*mailSession) Logout() error                        { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.user = user; password != "SECRET word" {
			return errors.New("wrong password " + password)
		}
		return nil
	}), nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	if strings.HasPrefix(to, "gone@") {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	s.text = string(text)
	s.inbox <- s.letter
	return err
}

func serveMail(t *testing.T) (address string, inbox chan letter) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	inbox = make(chan letter, 10)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{inbox: inbox}, nil }))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String(), inbox
}

func TestMailKeepsTextOutOfItsHeaders(t *testing.T) {
	address, inbox := serveMail(t)
	c := mailChannel(t, "smtp://alerts%40example.invalid@"+address, "SECRET word")
	if err := channel.Send(t.Context(), c, firing); err != nil {
		t.Fatal(err)
	}
	got := <-inbox
	m, err := mail.ReadMessage(strings.NewReader(got.text))
	if err != nil {
		t.Fatal(err)
	}
	subject, _ := new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject"))
	body, _ := io.ReadAll(quotedprintable.NewReader(m.Body))
	if got.user != "alerts@example.invalid" || !slices.Equal(got.to, c.To) || m.Header.Get("Bcc") != "" || m.Header.Get("Message-ID") != "<key-1@tidemark.invalid>" ||
		!strings.HasPrefix(subject, "[Tidemark] CRITICAL: failed_job on sales (<!channel>") || !strings.HasSuffix(subject, `= ?utf-8?q?x?= é\r\nBcc: x@example.invalid)`) ||
		!strings.HasPrefix(m.Header.Get("Content-Type"), "text/plain") || !strings.Contains(string(body), "Value: 2.35 failures") {
		t.Fatalf("got %+v with the subject %s", got, subject)
	}
}

func TestMailReachesTheRestWhenOneAddressHasGone(t *testing.T) {
	address, inbox := serveMail(t)
	c := mailChannel(t, "smtp://"+address, "")
	c.To[0] = "gone@example.invalid"
	got := failure(t, channel.Send(t.Context(), c, firing))
	if !got.Final || !strings.Contains(got.Reason, "gone@") || len(inbox) != 1 || !slices.Equal((<-inbox).to, c.To[1:]) {
		t.Fatalf("got %+v", *got)
	}
}

func TestAWrongMailPasswordIsTriedAgainAndNotShown(t *testing.T) {
	address, _ := serveMail(t)
	got := failure(t, channel.Send(t.Context(), mailChannel(t, "smtp://alerts@"+address, "SECRET other"), firing))
	if got.Final || !strings.Contains(got.Reason, "wrong password") || strings.Contains(got.Reason, "SECRET") {
		t.Fatalf("got %+v", *got)
	}
}
