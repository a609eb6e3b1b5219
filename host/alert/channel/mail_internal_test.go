package channel

import (
	"net/url"
	"testing"

	"github.com/wneessen/go-mail"
)

// It builds the client and connects to nothing.
func TestMailNeedsTLSExceptOnLoopbackOrWhereTheURLSays(t *testing.T) {
	for text, want := range map[string]string{
		"smtp://mail.invalid":         "mail.invalid:587 TLSMandatory",
		"smtp://mail.invalid:25":      "mail.invalid:25 TLSMandatory",
		"smtp://mail.invalid?tls=off": "mail.invalid:25 NoTLS",
		"smtp://localhost":            "localhost:25 NoTLS",
		"smtp://mail.invalid?tls=no":  "",
		"smtp://user@mail.invalid":    "",
	} {
		endpoint, _ := url.Parse(text)
		got := ""
		if options, err := (target{url: endpoint}).mailOptions(); err == nil {
			client, _ := mail.NewClient(endpoint.Hostname(), options...)
			got = client.ServerAddr() + " " + client.TLSPolicy()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
