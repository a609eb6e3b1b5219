package tdstest

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"time"
)

var declarationPattern = regexp.MustCompile(`@(\w+) (\w+(?:\([^)]*\))?)`)

// parseRequest reads a plain batch, or a call of sp_executesql.
func parseRequest(m message) (*Request, error) {
	r := bytes.NewBuffer(m.body[le.Uint32(m.body):]) // past the headers
	switch m.kind {
	case packetBatch:
		return &Request{SQL: decodeText(r.Bytes())}, nil
	case packetRPC:
	default:
		return nil, fmt.Errorf("packets of kind %d are not supported", m.kind)
	}
	if procedure := r.Next(6); !bytes.HasPrefix(procedure, []byte{0xff, 0xff, 10, 0}) {
		return nil, fmt.Errorf("only sp_executesql can be called, not % x", procedure)
	}
	var values []any
	for r.Len() > 0 {
		r.Next(2*int(r.Next(1)[0]) + 1) // the name, which the declarations repeat, and the flags
		value, err := readValue(r)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	request := &Request{SQL: fmt.Sprint(values[0]), Params: map[string]Param{}}
	for i, declared := range declarationPattern.FindAllStringSubmatch(fmt.Sprint(values[1]), -1) {
		request.Params[declared[1]] = Param{Type: declared[2], Value: values[2+i]}
	}
	return request, nil
}

func readValue(r *bytes.Buffer) (any, error) {
	kind := r.Next(1)[0]
	if kind == typeNVarChar {
		return readText(r), nil
	}
	r.Next(1) // the size, or a scale that the driver always makes 7
	raw := r.Next(int(r.Next(1)[0]))
	switch {
	case len(raw) == 0:
		return nil, nil
	case kind == typeBit:
		return raw[0] != 0, nil
	case kind == typeInt && len(raw) == 8:
		return int64(le.Uint64(raw)), nil
	case kind == typeDateTime2, kind == typeDateTimeOffset:
		t := time.Date(1, 1, 1+int(littleEndian(raw[5:8])), 0, 0, 0, 0, time.UTC).Add(time.Duration(littleEndian(raw[:5])) * 100)
		if kind == typeDateTimeOffset {
			t = t.In(time.FixedZone("", 60*int(int16(le.Uint16(raw[8:])))))
		}
		return t, nil
	}
	return nil, fmt.Errorf("parameters of type %#x and size %d are not supported", kind, len(raw))
}

func littleEndian(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return le.Uint64(word[:])
}

func readText(r *bytes.Buffer) any {
	unlimited := le.Uint16(r.Next(2+len(collation))) == math.MaxUint16
	if !unlimited {
		if size := le.Uint16(r.Next(2)); size != math.MaxUint16 {
			return decodeText(r.Next(int(size)))
		}
		return nil
	}
	if le.Uint64(r.Next(8)) == math.MaxUint64 {
		return nil
	}
	var text []byte
	for size := le.Uint32(r.Next(4)); size > 0; size = le.Uint32(r.Next(4)) {
		text = append(text, r.Next(int(size))...)
	}
	return decodeText(text)
}
