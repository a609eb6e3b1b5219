package tdstest

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
)

const encryptionNotSupported, encryptionRequired = 2, 3

// logIn takes a client through prelogin, TLS and login.
func (s *Server) logIn(ctx context.Context, l *link) (login Login, ok bool) {
	if _, err := l.receive(); err != nil {
		return login, false
	}
	encryption := byte(encryptionNotSupported)
	if s.config.Certificate != nil {
		encryption = encryptionRequired
	}
	l.send(packetReply, []byte{1, 0, 6, 0, 1, 0xff, encryption}, true) // one option, at offset 6, of length 1
	if s.config.Certificate != nil {
		inner := &tunnel{link: *l}
		// TDS 7 has no place for the messages that TLS 1.3 sends after its handshake.
		secure := tls.Server(inner, &tls.Config{Certificates: []tls.Certificate{*s.config.Certificate}, MaxVersion: tls.VersionTLS12})
		if secure.Handshake() != nil {
			return login, false
		}
		inner.bare, l.Conn = true, secure
	}
	m, err := l.receive()
	if err != nil {
		return login, false
	}
	login = parseLogin(m.body)
	login.Encrypted = s.config.Certificate != nil

	response := &Response{link: l}
	if s.config.Admit != nil {
		if refusal, refused := errors.AsType[*Error](s.config.Admit(ctx, login)); refused {
			response.writeError(refusal)
			response.finish(tokenDone, doneError)
			return login, false
		}
	}
	const tsql = 1
	response.writeSized(tokenLoginAck, append(appendName([]byte{tsql, 0x74, 0, 0, 4}, "tdstest"), 16, 0, 0, 0))
	response.finish(tokenDone, 0)
	return login, true
}

func parseLogin(body []byte) Login {
	const user, password, application, database = 40, 44, 48, 68 // where each field's offset and length are
	field := func(at int) []byte {
		start := int(le.Uint16(body[at:]))
		return slices.Clone(body[start : start+2*int(le.Uint16(body[at+2:]))])
	}
	secret := field(password)
	for i, b := range secret {
		b ^= 0xa5
		secret[i] = b<<4 | b>>4
	}
	return Login{
		User: decodeText(field(user)), Password: decodeText(secret),
		Database: decodeText(field(database)), Application: decodeText(field(application)),
	}
}
