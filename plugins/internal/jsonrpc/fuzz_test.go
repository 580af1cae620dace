package jsonrpc

import (
	"io"
	"strings"
	"testing"
)

// Whatever a peer writes, short or past the limit, its next line is heard.
func FuzzLines(f *testing.F) {
	long := `"` + strings.Repeat("x", 100) + `"`
	for _, seed := range []string{
		`{"method":"m","params":{"a":[1,"\ud800"]}}`, `{"id":"7","method":"m"}`, `{"id":1,"result":null}`, `{"id":1,"error":{"code":1,"message":"m"}}`,
		`{"method":"m","params":` + long + `}`, `{"result":` + long + `,"id":1}`, `{"id":2,"method":"m","params":` + long, "a banner\r\n\n[",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		var last string
		c := New(strings.NewReader(lines+"\n"+`{"method":"next","params":1}`+"\n"), io.Discard, Config{
			MaxLine:      80,
			Notification: func(method string, params Raw) { last = method + " " + string(params) },
			Dropped:      func(method string, _ []byte) { last = method },
		})
		if <-c.Done(); last != "next 1" {
			t.Errorf("the last thing heard was %q", last)
		}
	})
}
