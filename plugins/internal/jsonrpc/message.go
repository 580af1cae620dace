package jsonrpc

import (
	"encoding/json"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Raw is JSON that is yet to be decoded.
type Raw []byte

// Decode is like json.Unmarshal, but takes one pass and matches keys exactly. What it stores in v
// shares no memory with r. An empty Raw leaves v alone.
func (r Raw) Decode(v any) error {
	if len(r) == 0 {
		return nil
	}
	return jsonv2.Unmarshal(r, v, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// A view is a value within the line that is being decoded, not a copy of it.
type view []byte

func (v *view) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	value, err := d.ReadValue()
	*v = view(value)
	return err
}

// The error codes of JSON-RPC itself.
const (
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	InternalError  = -32603
)

// An Error is a response that refuses a request.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// errorIn reads a response's error. One in another form is quoted, since its call must still end.
func errorIn(data view) *Error {
	var e Error
	if Raw(data).Decode(&e) != nil {
		return &Error{Code: InternalError, Message: string(data)}
	}
	return &e
}

// A Request is the peer's. Only the first Reply or Refuse counts, and neither blocks.
type Request struct {
	ID     json.RawMessage // as the peer wrote it; it may equal an id of ours
	Method string
	Params Raw

	conn *Conn
	once sync.Once
}

// Reply answers r with a result.
func (r *Request) Reply(result any) {
	r.once.Do(func() {
		if _, err := r.conn.send(outgoing{ID: r.ID, Result: &result}); err != nil {
			r.refuse(InternalError, err.Error())
		}
	})
}

// Refuse answers r with an error.
func (r *Request) Refuse(code int, message string) {
	r.once.Do(func() { r.refuse(code, message) })
}

func (r *Request) refuse(code int, message string) {
	_, _ = r.conn.send(outgoing{ID: r.ID, Error: &Error{Code: code, Message: message}}) // it always encodes
}

type outgoing struct {
	Version string          `json:"jsonrpc,omitempty"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  *any            `json:"result,omitempty"` // a pointer, so that a nil result is written as null
	Error   *Error          `json:"error,omitempty"`
}

type incoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params view            `json:"params"`
	Result view            `json:"result"`
	Error  view            `json:"error"`
}

func (m *incoming) hasID() bool { return len(m.ID) > 0 && string(m.ID) != "null" }
