package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// maxBody bounds any response but a stream, whose events the SDK bounds one by one.
const maxBody = 128 << 20

// A link is the only way out of this plugin, and it leads only to the configured origin.
type link struct {
	*settings
	transport *http.Transport
	client    *http.Client // has no timeout, since a stream lasts as long as its turn
}

func newLink(s *settings) *link {
	l := &link{settings: s, transport: http.DefaultTransport.(*http.Transport).Clone()}
	// One dead HTTP/2 connection would otherwise take every later call with it.
	l.transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: s.timeout, PingTimeout: s.timeout}
	l.transport.MaxIdleConnsPerHost = 16
	l.client = &http.Client{Transport: l}
	return l
}

func origin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

// local moves an address that the remote gave to the configured origin. Behind a tunnel or a proxy
// a remote seldom knows its own, and no other is to be trusted.
func (l *link) local(address string) *url.URL {
	u, err := l.base.Parse(address)
	if err != nil {
		u = l.base
	}
	return &url.URL{Scheme: l.base.Scheme, Host: l.base.Host, Path: u.Path, RawPath: u.RawPath, RawQuery: u.RawQuery}
}

// RoundTrip adds the credential. Its error is an *executor.Error only if the remote cannot have acted.
func (l *link) RoundTrip(r *http.Request) (*http.Response, error) {
	token, err := l.credential()
	if origin(r.URL) != origin(l.base) {
		err = fmt.Errorf("it redirects to %s, and only the configured origin is called", origin(r.URL))
	}
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, err
	}
	var sent atomic.Bool
	r = r.Clone(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }}))
	if token != "" && l.TokenHeader != "" {
		r.Header.Set(l.TokenHeader, token)
	} else if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := l.transport.RoundTrip(r)
	if err != nil && !sent.Load() {
		return nil, l.unreachable(err)
	} else if err != nil {
		return nil, err
	}
	if err := l.refusedWith(response.StatusCode); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBody)
	}
	return response, nil
}

// httpStatus is the error of a GET that was answered with something else than 200.
type httpStatus int

func (s httpStatus) Error() string { return fmt.Sprintf("HTTP %d %s", int(s), http.StatusText(int(s))) }

func (l *link) get(ctx context.Context, address *url.URL) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := l.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, httpStatus(response.StatusCode)
	}
	return io.ReadAll(response.Body)
}

func (l *link) getJSON(ctx context.Context, address *url.URL, into any) error {
	data, err := l.get(ctx, address)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// A backoff spaces out the tries of one loop. The first is not delayed.
type backoff time.Duration

// wait reports whether ctx is still live.
func (b *backoff) wait(ctx context.Context) bool {
	select {
	case <-time.After(time.Duration(*b)):
	case <-ctx.Done():
	}
	*b = min(2**b+backoff(20*time.Millisecond), backoff(time.Second))
	return ctx.Err() == nil
}
