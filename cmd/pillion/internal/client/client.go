// Package client finds or starts a host, and calls it over A2A and /v1 in the types of package api.
// A refusal is an *api.Error. With [Dial] it also calls agents that are not Pillion.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/pillion-dev/pillion/host/api"
)

// A Client calls one host. It is safe for concurrent use.
type Client struct {
	// URL is where the host listens, as host.json has it.
	URL string
	// Shared says that the host was started on demand, and stops when it is no longer used.
	Shared bool

	base    string // of /v1
	foreign bool   // the agent is not Pillion
	http    *http.Client
	a2a     *a2aclient.Client
	release func()
}

// Close lets a shared host stop, once nobody else uses it. It cancels no task.
func (c *Client) Close() {
	c.http.CloseIdleConnections()
	if c.release != nil {
		c.release()
	}
}

// New returns a client of the Pillion host at that address, without calling it.
func New(ctx context.Context, at api.HostFile) (*Client, error) { return owner(ctx, at, nil) }

func owner(ctx context.Context, at api.HostFile, trust *tls.Config) (*Client, error) {
	transport := newTransport()
	transport.Proxy, transport.TLSClientConfig = nil, trust
	c, err := newClient(at.URL, at.Token, transport)
	if err != nil {
		return nil, err
	}
	c.a2a, err = a2aclient.NewFromEndpoints(ctx, []*a2a.AgentInterface{a2a.NewAgentInterface(c.base+"/a2a", a2a.TransportProtocolJSONRPC)},
		a2aclient.WithDefaultsDisabled(), a2aclient.WithJSONRPCTransport(c.http))
	return c, err
}

// Dial returns a client of any A2A agent, given its address or that of its card. The token, if
// there is one, goes to that origin and no other.
func Dial(ctx context.Context, address, token string) (*Client, error) {
	c, err := newClient(address, token, newTransport())
	if err != nil {
		return nil, err
	}
	cardURL := c.base
	if !strings.HasSuffix(cardURL, ".json") {
		cardURL += "/.well-known/agent-card.json"
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	resolver := agentcard.Resolver{Client: c.http, CardParser: a2av0.NewAgentCardParser()}
	card, err := resolver.Resolve(ctx, cardURL)
	if err != nil {
		return nil, fmt.Errorf("no agent card at %s: %w", cardURL, err)
	}
	c.foreign = true
	for _, extension := range card.Capabilities.Extensions {
		if catalog, _ := extension.Params["catalog"].(string); extension.URI == "urn:pillion:turn:v1" {
			c.base, c.foreign = strings.TrimSuffix(catalog, "/v1/catalog"), false
		}
	}
	c.a2a, err = a2aclient.NewFromCard(ctx, card, a2aclient.WithDefaultsDisabled(),
		a2aclient.WithJSONRPCTransport(c.http), a2aclient.WithRESTTransport(c.http),
		a2av0.WithJSONRPCTransport(a2av0.JSONRPCTransportConfig{Client: c.http}), a2av0.WithRESTTransport(a2av0.RESTTransportConfig{Client: c.http}))
	return c, err
}

// patience bounds a call that waits for no agent.
const patience = time.Minute

func newTransport() *http.Transport { return http.DefaultTransport.(*http.Transport).Clone() }

func newClient(address, token string, transport *http.Transport) (*Client, error) {
	base := strings.TrimRight(address, "/")
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		base = "http://localhost"
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
	}
	origin, err := url.Parse(base)
	if err != nil || origin.Host == "" || origin.Scheme != "http" && origin.Scheme != "https" {
		return nil, api.Errorf(api.Invalid, "%q is no address; write http://HOST:PORT, https://HOST or unix:PATH", address)
	}
	return &Client{URL: address, base: base, http: &http.Client{Transport: bearer{transport, origin, token}}}, nil
}

// bearer sends a token to one origin.
type bearer struct {
	*http.Transport
	origin *url.URL
	token  string
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if b.token != "" {
		if r.URL.Scheme != b.origin.Scheme || !strings.EqualFold(r.URL.Host, b.origin.Host) {
			return nil, fmt.Errorf("the agent leads to %s://%s, but the token is for %s://%s", r.URL.Scheme, r.URL.Host, b.origin.Scheme, b.origin.Host)
		}
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+b.token)
	}
	response, err := b.Transport.RoundTrip(r)
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		response.Body.Close()
		if b.token == "" {
			return nil, api.Errorf(api.Forbidden, "%s needs a token; name a file that holds it with --token-file", b.origin.Host)
		}
		return nil, api.Errorf(api.Forbidden, "%s does not accept the token", b.origin.Host)
	}
	return response, err
}

// Call makes any request of /v1. A body, unless nil, goes as JSON; the response, unless result is
// nil, is decoded into it.
func (c *Client) Call(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	response, err := c.Open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Close()
	data, err := io.ReadAll(response)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(data, result)
}

// Open is Call for a response that is a stream or no JSON. The caller closes it.
func (c *Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var data []byte
	if body != nil {
		var err error
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if method != http.MethodGet {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < 300 {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := new(api.Error)
	if json.NewDecoder(response.Body).Decode(refusal) != nil || refusal.Message == "" {
		return nil, errors.New(method + " " + c.base + path + ": " + response.Status)
	}
	return nil, refusal
}
