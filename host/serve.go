package host

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/host/api"
)

// lastWords is how long clients have, at shutdown, to read the ends of their streams.
const lastWords = 500 * time.Millisecond

// Handler returns all of the host's routes behind its guard, for a program that has a server of its
// own. The gRPC binding needs one that speaks HTTP/2.
func (h *Host) Handler() http.Handler { return h.handler }

// Listen opens the configured address.
func (h *Host) Listen() (net.Listener, error) {
	address := h.core.Config().Listen
	path, isUnix := strings.CutPrefix(address, "unix:")
	if !isUnix {
		ln, err := net.Listen("tcp", address)
		if err != nil {
			return nil, fmt.Errorf("%w; set listen to another address (port 0 picks a free one)", err)
		}
		return ln, nil
	}
	// A host that was killed leaves its socket behind.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.DialTimeout("unix", path, time.Second); err == nil {
			_ = conn.Close()
		} else {
			_ = os.Remove(path)
		}
	}
	ln, err := net.Listen("unix", path)
	if err != nil {
		return nil, fmt.Errorf("%w; set listen to another path, of under 100 bytes", err)
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, ln.Close())
	}
	return ln, nil
}

// Announce writes state_dir/host.json, through which the owner's programs find a host that is about
// to serve on ln, and returns its URL. Serve calls it too.
func (h *Host) Announce(ln net.Listener) (url string, err error) {
	cfg := h.core.Config()
	if err := cfg.CheckListener(ln.Addr()); err != nil {
		return "", err
	}
	if _, err := h.tlsConfig(); err != nil {
		return "", err
	}
	url = "unix:" + ln.Addr().String()
	if tcp, ok := ln.Addr().(*net.TCPAddr); ok {
		local := *tcp
		if local.IP.IsUnspecified() {
			local.IP = net.IPv4(127, 0, 0, 1)
		}
		if url = "http://" + local.String(); cfg.TLS.CertFile != "" {
			url = "https://" + local.String()
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed { // state_dir may be another host's by now.
		return "", http.ErrServerClosed
	}
	return url, h.state.announce(api.HostFile{URL: url, Token: h.ownerToken})
}

func (h *Host) tlsConfig() (*tls.Config, error) {
	files := h.core.Config().TLS
	if files.CertFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file and tls.key_file must be a matching pair in PEM: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// Serve answers on ln until ctx ends or the host is closed. It closes both before it returns.
func (h *Host) Serve(ctx context.Context, ln net.Listener) error {
	defer ln.Close()
	server, err := h.newServer(ln)
	if err == nil {
		defer context.AfterFunc(ctx, func() { _ = h.Close() })()
		if server.TLSConfig != nil {
			err = server.ServeTLS(ln, "", "")
		} else {
			err = server.Serve(ln)
		}
	}
	if errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, h.Close())
}

func (h *Host) newServer(ln net.Listener) (server *http.Server, err error) {
	server = &http.Server{
		Handler: h.handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog:  h.options.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Warn}),
		Protocols: new(http.Protocols), HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second}, // gRPC's keep-alive
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true) // for gRPC
	if server.TLSConfig, err = h.tlsConfig(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	h.servers = append(h.servers, server) // first, so that a Close after the announcement stops it
	h.mu.Unlock()
	_, err = h.Announce(ln)
	return server, err
}

func (h *Host) stopServers() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	ctx, cancel := context.WithTimeout(context.Background(), lastWords)
	defer cancel()
	for _, server := range h.servers {
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	}
}
