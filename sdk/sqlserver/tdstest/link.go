package tdstest

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"unicode/utf16"
)

// The kinds of packet, from the specification MS-TDS.
const (
	packetBatch     = 1
	packetRPC       = 3
	packetReply     = 4
	packetAttention = 6
	packetPrelogin  = 18
)

const headerSize, maxPayload = 8, 4096 - 8

var le = binary.LittleEndian

type message struct {
	kind byte
	body []byte
}

// link carries messages in packets.
type link struct{ net.Conn }

func (l *link) receive() (m message, err error) {
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(l.Conn, header[:]); err != nil {
			return m, err
		}
		payload := make([]byte, max(int(binary.BigEndian.Uint16(header[2:]))-headerSize, 0))
		if _, err := io.ReadFull(l.Conn, payload); err != nil {
			return m, err
		}
		if m.kind, m.body = header[0], append(m.body, payload...); header[1]&1 != 0 {
			return m, nil
		}
	}
}

// send writes a message, or without last a part of one. A failure shows at the next receive.
func (l *link) send(kind byte, body []byte, last bool) {
	var packets []byte
	for len(body) > 0 {
		size, status := min(len(body), maxPayload), byte(0)
		if last && size == len(body) {
			status = 1
		}
		packets = append(binary.BigEndian.AppendUint16(append(packets, kind, status), uint16(size+headerSize)), 0, 0, 0, 0)
		packets, body = append(packets, body[:size]...), body[size:]
	}
	_, _ = l.Write(packets)
}

// tunnel carries a TLS handshake inside prelogin packets, and what follows it bare.
type tunnel struct {
	link
	pending bytes.Buffer
	bare    bool
}

func (t *tunnel) Read(p []byte) (int, error) {
	if t.bare {
		return t.Conn.Read(p)
	}
	if t.pending.Len() == 0 {
		m, err := t.receive()
		if err != nil {
			return 0, err
		}
		t.pending.Write(m.body)
	}
	return t.pending.Read(p)
}

func (t *tunnel) Write(p []byte) (int, error) {
	if t.bare {
		return t.Conn.Write(p)
	}
	t.send(packetPrelogin, p, true)
	return len(p), nil
}

func encodeText(s string) []byte {
	b := make([]byte, 0, 2*len(s))
	for _, unit := range utf16.Encode([]rune(s)) {
		b = le.AppendUint16(b, unit)
	}
	return b
}

func decodeText(b []byte) string {
	units := make([]uint16, len(b)/2)
	for i := range units {
		units[i] = le.Uint16(b[2*i:])
	}
	return string(utf16.Decode(units))
}

// appendName adds text after a one-byte count of its characters.
func appendName(b []byte, name string) []byte {
	text := encodeText(name)
	return append(append(b, byte(len(text)/2)), text...)
}
