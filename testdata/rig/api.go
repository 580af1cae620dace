package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
)

// API is a host's HTTP surface as one caller sees it. An empty Token sends none.
type API struct{ URL, Token string }

// As returns the same host as the holder of another token sees it.
func (a API) As(token string) API { return API{a.URL, token} }

// HTTP returns a client that sends the token, and has no timeout.
func (a API) HTTP() *http.Client { return &http.Client{Transport: bearer(a.Token)} }

// transport uses no proxy, and keeps a connection for each of many concurrent turns.
var transport = &http.Transport{MaxIdleConnsPerHost: 256}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if b != "" && r.Header.Get("Authorization") == "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(b))
	}
	return transport.RoundTrip(r)
}

// Response is an HTTP response, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request and returns the response, whatever its status. A body goes as JSON: a string
// as it is, anything else but nil encoded. headers are pairs of name and value.
func (a API) Do(t T, method, path string, body any, headers ...string) Response {
	t.Helper()
	text, verbatim := body.(string)
	data := []byte(text)
	if !verbatim && body != nil {
		data = encode(t, body)
	}
	ctx, cancel := patiently()
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, a.URL+path, bytes.NewReader(data))
	Check(t, err)
	if method != http.MethodGet {
		req.Header.Set("Content-Type", "application/json")
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := a.HTTP().Do(req)
	Check(t, err)
	defer resp.Body.Close()
	data, err = io.ReadAll(resp.Body)
	Check(t, err)
	return Response{resp.StatusCode, resp.Header, data}
}

// Call is Do for a request that must succeed. It decodes the response into result, unless that is nil.
func (a API) Call(t T, method, path string, body, result any) {
	t.Helper()
	r := a.Do(t, method, path, body)
	if r.Status/100 != 2 {
		t.Fatalf("%s %s: %d %s", method, path, r.Status, r.Body)
	}
	if result != nil {
		Check(t, json.Unmarshal(r.Body, result))
	}
}

// Get is Call with GET.
func (a API) Get(t T, path string, result any) {
	t.Helper()
	a.Call(t, http.MethodGet, path, nil, result)
}

// Post is Call with POST.
func (a API) Post(t T, path string, body, result any) {
	t.Helper()
	a.Call(t, http.MethodPost, path, body, result)
}

func encode(t T, v any) []byte {
	t.Helper()
	data, err := json.Marshal(v)
	Check(t, err)
	return data
}

// Convert returns a value, such as a part's data, as its JSON would decode into a V.
func Convert[V any](t T, from any) (to V) {
	t.Helper()
	Check(t, json.Unmarshal(encode(t, from), &to))
	return to
}
