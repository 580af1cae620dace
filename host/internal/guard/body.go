package guard

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
)

// GRPCPath is the only route that a gRPC call reaches. It must check its messages' nesting and values itself.
const GRPCPath = "/lf.a2a.v1.A2AService/"

const grpcPrefix = 5 // bytes before a message

const tooLong = "the request is longer than %d bytes (limits.body_bytes)"

// MaxValues bounds what decoding a body costs: each value, however short, takes hundreds of bytes.
const MaxValues = 250_000

// limitBody refuses by the headers alone.
func (g *Guard) limitBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		limit := g.options.Config().Limits.BodyBytes
		kind := r.Header.Get("Content-Type")
		switch {
		case IsGRPC(r) && !strings.HasPrefix(r.URL.Path, GRPCPath):
			http.NotFound(w, r) // which a gRPC client reads as UNIMPLEMENTED
			return
		case IsGRPC(r):
			limit += grpcPrefix // its server refuses a longer message by that, in gRPC's own terms
		case r.ContentLength == 0 && (kind == "" || r.Method != http.MethodPost):
		case !isJSON(kind):
			g.refuse(w, r, http.StatusUnsupportedMediaType, "the Content-Type must be application/json, not %.100q", kind)
			return
		case r.ContentLength > limit:
			g.refuse(w, r, http.StatusRequestEntityTooLarge, tooLong, limit)
			return
		}
		if r.ContentLength != 0 {
			r.Body = http.MaxBytesReader(w, &body{r.Body, http.NewResponseController(w), g.patience}, limit)
		}
		next.ServeHTTP(w, r)
	})
}

func isJSON(contentType string) bool {
	kind, _, _ := mime.ParseMediaType(contentType)
	return kind == "application/json" || strings.HasPrefix(kind, "application/") && strings.HasSuffix(kind, "+json")
}

// readBody hands on a body that is whole and within the limits.
func (g *Guard) readBody(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == 0 || IsGRPC(r) {
			next.ServeHTTP(w, r)
			return
		}
		limits := g.options.Config().Limits
		data, err := io.ReadAll(r.Body)
		data = bytes.TrimPrefix(data, []byte("\uFEFF"))
		depth, values := measure(data)
		switch _, long := errors.AsType[*http.MaxBytesError](err); {
		case long:
			g.refuse(w, r, http.StatusRequestEntityTooLarge, tooLong, limits.BodyBytes)
		case err != nil:
			g.refuse(w, r, http.StatusBadRequest, "the request did not arrive whole: %v", err)
		case depth > limits.Nesting:
			g.refuse(w, r, http.StatusBadRequest, "the request's JSON is nested deeper than %d levels (limits.nesting)", limits.Nesting)
		case values > MaxValues:
			g.refuse(w, r, http.StatusBadRequest, "the request's JSON has more than %d values; send large data as text or as a file", MaxValues)
		default:
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
			next.ServeHTTP(w, r)
		}
	})
}

// Nesting returns how deep the arrays and objects of a JSON text go.
func Nesting(data []byte) int {
	deepest, _ := measure(data)
	return deepest
}

// measure also counts the values inside them, taking an empty one to hold one.
func measure(data []byte) (deepest, values int) {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == ',':
			values++
		case c == '{' || c == '[':
			values++
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest, values
}

// A body gives up on a client that stops sending.
type body struct {
	io.ReadCloser
	control  *http.ResponseController
	patience time.Duration
}

func (b *body) Read(p []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(b.patience)) // an embedder's writer may have no deadlines
	n, err := b.ReadCloser.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
