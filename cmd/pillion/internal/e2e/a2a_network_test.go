package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"google.golang.org/grpc/credentials"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// A tokenTransport sends a token over a transport that the rig's client does not have.
type tokenTransport struct {
	*http.Transport
	token string
}

func (b tokenTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(r)
}

// streamThrough discovers the host at url, and requires text to arrive while its turn still runs.
func streamThrough(t *testing.T, web *http.Client, url string, transport a2aclient.FactoryOption) {
	t.Helper()
	defer web.CloseIdleConnections()
	card, err := agentcard.NewResolver(web).Resolve(t.Context(), url)
	rig.Check(t, err)
	stock, err := a2aclient.NewFromCard(t.Context(), card, transport, a2aclient.WithDefaultsDisabled())
	rig.Check(t, err)
	defer stock.Destroy() //nolint:errcheck // the test is over
	c := rig.Client{Client: stock}
	stream := c.Stream(t, "hang")
	c.Cancel(t, stream.UntilText(t, "hanging").ID)
	rig.WantState(t, stream.Finish(t), a2a.TaskStateCanceled)
}

func TestA2AOverTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	rig.Check(t, err)
	write := func(kind string, der []byte) string {
		return rig.WriteFile(t, filepath.Join(rig.Dir(t), "tls.pem"), string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	h := rig.StartHost(t, rig.Options{Config: rig.Map{"tls": rig.Map{"cert_file": write("CERTIFICATE", lender.Certificate().Raw), "key_file": write("PRIVATE KEY", key)}}})
	if !strings.HasPrefix(h.URL, "https://") {
		t.Fatalf("the host is at %s", h.URL)
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(lender.Certificate())
	web := func(http2 bool) *http.Client {
		return &http.Client{Transport: tokenTransport{&http.Transport{TLSClientConfig: trust.Clone(), ForceAttemptHTTP2: http2}, h.Token}}
	}
	one, two := web(false), web(true)
	streamThrough(t, one, h.URL, a2aclient.WithJSONRPCTransport(one))
	streamThrough(t, two, h.URL, a2aclient.WithRESTTransport(two))
	streamThrough(t, one, h.URL, h.GRPC(credentials.NewTLS(trust)))
}

func TestA2AOverUnixSocket(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{})
	socket := filepath.Join(rig.Dir(t), "s")
	h.Listen = "unix:" + socket
	h.Start(t)
	web := &http.Client{Transport: tokenTransport{&http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}, h.Token}}
	streamThrough(t, web, "http://any-name", a2aclient.WithJSONRPCTransport(web))
}

func TestA2ABehindNginx(t *testing.T) {
	t.Parallel()
	// No other test uses this address, so the port stays free.
	ln, err := net.Listen("tcp", "127.0.0.2:0")
	rig.Check(t, err)
	rig.Check(t, ln.Close())
	public := fmt.Sprintf("http://%s/agents/ours", ln.Addr())
	h := rig.StartHost(t, rig.Options{Config: rig.Map{"public_url": public}})

	dir := rig.Dir(t)
	config := rig.WriteFile(t, filepath.Join(dir, "nginx.conf"), fmt.Sprintf(`
		daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
		http {
			access_log off; client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
			server {
				listen %s;
				location /agents/ours/ { proxy_pass %s/; proxy_http_version 1.1; client_max_body_size 32m; proxy_read_timeout 1h; }
			}
		}`, ln.Addr(), h.URL))
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx" // which is not on a user's PATH in Debian
	}
	nginx := rig.Command(t, program, "-p", dir, "-c", config, "-e", "stderr")
	nginx.Stderr = t.Output()
	rig.Check(t, nginx.Start())
	t.Cleanup(func() {
		_ = nginx.Process.Kill()
		_ = nginx.Wait() // killed
	})
	rig.Wait(t, "nginx to listen", func() bool {
		conn, err := net.Dial("tcp", ln.Addr().String())
		return err == nil && conn.Close() == nil
	})

	// a2a-go takes a URL with a path for the card's own.
	api, card := rig.API{URL: public, Token: h.Token}, rig.API{URL: public + agentCardPath, Token: h.Token}
	onBindings(t, []rig.Binding{rig.JSONRPC, rig.REST, rig.JSONRPC03, rig.REST03}, card, func(t *testing.T, b rig.Binding, c rig.Client) {
		stream := c.Stream(t, model.Steps("say early", "gate "+string(b), "say , late"))
		stream.UntilText(t, "early") // which nginx would hold back, if it buffered
		h.Model.Gate(string(b)).Open()
		if got := rig.Answer(stream.Finish(t)); got != "early, late" {
			t.Errorf("got %q", got)
		}
	})
	long := strings.Repeat("long ", 20000)
	part := card.Client(t).Ask(t, "hi", rig.With(a2a.NewTextPart(long))).History[0].Parts[1]
	if part.URL() == "" || followLinks(t, api, part) != long {
		t.Errorf("a long part came back as %.200v", rig.Convert[any](t, part))
	}
	if r := api.Do(t, "GET", "/a2a/rest/tasks", nil, "Origin", "http://"+ln.Addr().String()); r.Status != http.StatusOK {
		t.Errorf("a page at the public URL: %d %s", r.Status, r.Body)
	}
}
