package tdstest

import (
	"fmt"
	"strings"
)

const (
	tokenColumns    = 0x81
	tokenError      = 0xaa
	tokenLoginAck   = 0xad
	tokenRow        = 0xd1
	tokenDone       = 0xfd
	tokenDoneProc   = 0xfe
	tokenDoneInProc = 0xff

	doneMore      = 0x01
	doneError     = 0x02
	doneAttention = 0x20
)

// Response writes the results of a batch. A type or value that it cannot write is a bug in the test, and panics.
type Response struct {
	link    *link
	pending []byte
	columns []sqlType // of the open result
}

// Result starts a result. A column is a name and a type, as in "price decimal(18,2)".
//
//	bit                                                 bool
//	tinyint, smallint, int, bigint                      int or int64
//	real, float                                         float64
//	decimal(P,S), money, uniqueidentifier               string
//	nvarchar(N); nvarchar and varbinary, which are max  string, []byte
//	date, time, datetime, datetime2, datetimeoffset     time.Time, by its wall clock
//	sql_variant                                         [Variant]
func (r *Response) Result(columns ...string) {
	r.endResult()
	r.pending = le.AppendUint16(append(r.pending, tokenColumns), uint16(len(columns)))
	for _, column := range columns {
		name, typeName, _ := strings.Cut(column, " ")
		t := typeNamed(typeName)
		r.columns = append(r.columns, t)
		r.pending = append(r.pending, 0, 0, 0, 0, 1, 0) // no user type; nullable
		r.pending = appendName(append(r.pending, t.info...), name)
	}
}

// Row adds a row to the open result. Nil is NULL.
func (r *Response) Row(values ...any) {
	if len(values) != len(r.columns) {
		panic(fmt.Sprintf("tdstest: a row has %d values for %d columns", len(values), len(r.columns)))
	}
	r.pending = append(r.pending, tokenRow)
	for i, value := range values {
		r.pending = r.columns[i].append(r.pending, value)
	}
	if len(r.pending) > 16*maxPayload {
		r.Flush()
	}
}

// Raise fails the current statement and lets the batch go on.
func (r *Response) Raise(e *Error) {
	r.writeError(e)
	r.writeDone(tokenDoneInProc, doneMore|doneError)
	r.columns = nil
}

// Flush sends what has been written so far.
func (r *Response) Flush() {
	r.link.send(packetReply, r.pending, false)
	r.pending = r.pending[:0]
}

func (r *Response) endResult() {
	if r.columns != nil {
		r.writeDone(tokenDoneInProc, doneMore)
		r.columns = nil
	}
}

func (r *Response) writeError(e *Error) {
	const state, severity = 1, 16
	text := encodeText(e.Message)
	body := le.AppendUint16(append(le.AppendUint32(nil, uint32(e.Number)), state, severity), uint16(len(text)/2))
	r.writeSized(tokenError, append(append(body, text...), 0, 0, 1, 0, 0, 0)) // no server or procedure; line 1
}

func (r *Response) writeSized(token byte, body []byte) {
	r.pending = append(le.AppendUint16(append(r.pending, token), uint16(len(body))), body...)
}

func (r *Response) writeDone(token byte, status uint16) {
	r.pending = append(le.AppendUint16(append(r.pending, token), status), make([]byte, 10)...)
}

func (r *Response) finish(token byte, status uint16) {
	r.writeDone(token, status)
	r.link.send(packetReply, r.pending, true)
}
