package sqlserver_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/sqlserver/tdstest"
)

func TestLoginToANamedInstanceByPortWithAnAwkwardPassword(t *testing.T) {
	logins := make(chan tdstest.Login, 1)
	server := tdstest.Start(t, tdstest.Config{Handle: answering(oneID), Admit: func(_ context.Context, login tdstest.Login) error {
		logins <- login
		return nil
	}})
	address := strings.Replace(server.Addr, ":", `\SALES,`, 1)
	for _, url := range []string{"sqlserver://monitor@" + address + "?database=app", "Server=" + address + ";User ID=monitor;Database=app"} {
		if err := start(t, idsFile, url).run(); err != nil {
			t.Fatal(err)
		}
		if got, want := <-logins, (tdstest.Login{User: "monitor", Password: password, Database: "app", Application: "tidemark"}); got != want {
			t.Errorf("login = %+v, want %+v", got, want)
		}
	}
}

func TestRefusedLogins(t *testing.T) {
	for number, want := range map[int32]struct {
		class schemas.Class
		says  string
	}{
		18456: {schemas.Permission, "check the user and its password"},
		4060:  {schemas.Permission, "CONNECT ANY DATABASE"},
		978:   {schemas.NotApplicable, "error 978"},
		40613: {schemas.Unreachable, "error 40613"},
	} {
		server := tdstest.Start(t, tdstest.Config{Admit: func(context.Context, tdstest.Login) error { return &tdstest.Error{Number: number, Message: "No."} }})
		_, _, err := start(t, fanOutFile, server.URL()).collect(t.Context(), &protocol.CollectRequest{Database: "app"})
		wantError(t, err, want.class, want.says)
	}
}

// certificate makes a self-signed certificate for 127.0.0.1, and a file that holds it.
func certificate(t *testing.T, negativeSerial bool) (*tls.Certificate, string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(0x7a7b7c7d), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		t.Fatal(err)
	}
	if negativeSerial { // Go refuses to make one
		der = bytes.Replace(der, []byte{0x7a, 0x7b, 0x7c, 0x7d}, []byte{0xfa, 0x7b, 0x7c, 0x7d}, 1)
	}
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, url.QueryEscape(path)
}

func TestTLS(t *testing.T) {
	good, goodFile := certificate(t, false)
	_, otherFile := certificate(t, false)
	negative, _ := certificate(t, true)
	for name, c := range map[string]struct {
		certificate       *tls.Certificate
		settings, godebug string
		says              []string
	}{
		"the server's CA":       {certificate: good, settings: "certificate=" + goodFile},
		"any certificate":       {certificate: good, settings: "encrypt=true&trustservercertificate=true"},
		"another CA":            {certificate: good, settings: "certificate=" + otherFile, says: []string{"x509", "certificate=FILE.pem"}},
		"exactly this one":      {certificate: good, settings: "servercertificate=" + goodFile},
		"exactly another":       {certificate: good, settings: "servercertificate=" + otherFile, says: []string{"servercertificate=FILE.pem"}},
		"another name":          {certificate: good, settings: "certificate=" + goodFile + "&hostnameincertificate=db9", says: []string{"db9", "hostnameincertificate=NAME"}},
		"an unknown CA":         {certificate: good, settings: "encrypt=true", says: []string{"x509", "trustservercertificate=true"}},
		"a server without TLS":  {settings: "encrypt=true", says: []string{"does not support encryption", "encrypt=disable"}},
		"a negative serial":     {certificate: negative, says: []string{"negative serial number", "GODEBUG=x509negativeserial=1"}},
		"that, with its remedy": {certificate: negative, godebug: "x509negativeserial=1"},
	} {
		t.Run(name, func(t *testing.T) {
			var logins atomic.Int64
			server := tdstest.Start(t, tdstest.Config{Handle: answering(oneID), Certificate: c.certificate, Admit: func(context.Context, tdstest.Login) error {
				logins.Add(1)
				return nil
			}})
			err := start(t, idsFile, server.URL()+"?"+c.settings, "GODEBUG="+c.godebug).run()
			if c.says == nil {
				wantError(t, err, schemas.OK)
			} else if wantError(t, err, schemas.Unreachable, c.says...); logins.Load() > 0 {
				t.Error("the password was sent all the same")
			}
		})
	}
}

func TestAnIdleConnectionIsReusedAndReplacedOnceCut(t *testing.T) {
	var logins atomic.Int64
	server := tdstest.Start(t, tdstest.Config{Handle: answering(oneID), Admit: func(context.Context, tdstest.Login) error {
		logins.Add(1)
		return nil
	}})
	p := start(t, idsFile, server.URL())
	for round := range int64(2) {
		if err := errors.Join(p.run(), p.run(), p.run()); err != nil || logins.Load() != round+1 {
			t.Fatalf("round %d: %d logins, %v", round, logins.Load(), err)
		}
		server.CutConnections()
		eventually(t, "the cut", func() bool { return server.Connections() == 0 })
	}
}

func TestAServerThatNeverAnswersIsUnreachable(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	hungUp := make(chan struct{})
	go func() {
		if socket, err := listener.Accept(); err == nil {
			_, _ = io.Copy(io.Discard, socket)
			_ = socket.Close()
			close(hungUp)
		}
	}()
	p := start(t, idsFile, "sqlserver://monitor@"+listener.Addr().String()+"?connection+timeout=1")
	wantError(t, p.run(), schemas.Unreachable, "no answer within 1s")
	<-hungUp
	_, err = p.probe(false)
	wantError(t, err, schemas.Unreachable, "no answer")
}

func TestACancelledRunIsCancelledOnTheServerAndFreesItsStream(t *testing.T) {
	for _, server := range []string{"blocked", "streaming", "silent"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int64
			started, ended := make(chan struct{}), make(chan error, 1)
			p := start(t, idsFile, serve(t, func(ctx context.Context, request *tdstest.Request, response *tdstest.Response) error {
				if _ = oneID(ctx, request, response); calls.Add(1) > 1 {
					return nil
				}
				close(started)
				for server == "streaming" && ctx.Err() == nil {
					response.Row(1)
				}
				<-ctx.Done()
				if ended <- context.Cause(ctx); server == "silent" {
					<-t.Context().Done() // and never confirms the cancel
				}
				return ctx.Err()
			}).URL())
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				<-started
				cancel()
			}()
			if _, _, err := p.collect(ctx, &protocol.CollectRequest{}); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			if cause := <-ended; !errors.Is(cause, tdstest.ErrCancelled) {
				t.Errorf("the server saw %v, not a cancel", cause)
			}
			if err := p.run(); err != nil { // it waits for the cancelled run
				t.Fatal(err)
			}
		})
	}
}
