package config

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/sandbox"
)

// Resolve returns a copy of c with its defaults filled in, its paths absolute and its secrets
// read, or an error that lists every mistake. Resolving the result changes nothing.
func (c Config) Resolve() (Config, error) {
	c, found := c.resolve(os.Environ())
	if len(found) > 0 {
		return Config{}, errors.Join(found.errors()...)
	}
	return c, nil
}

// A resolver fills in and checks one configuration.
type resolver struct {
	problems
	env environment
}

func (c Config) resolve(env environment) (Config, problems) {
	r := &resolver{env: env}
	c.StateDir = env.abs("", c.StateDir)
	c.Private, c.SecretEnv = slices.Clone(c.Private), append(slices.Clone(c.SecretEnv), tokenVariable)
	r.network(&c)
	r.executors(&c)
	r.credentials(&c)

	c.Workspaces = r.folders("workspaces", "", c.Workspaces)
	for _, dir := range c.Workspaces {
		if c.StateDir != "" && sandbox.Contains(sandbox.FollowLinks(c.StateDir), dir) {
			r.add("workspaces", "%s lies in state_dir, which turns cannot read; move one of them", dir)
		}
	}

	amount(r, "limits.body_bytes", &c.Limits.BodyBytes, 32<<20)
	amount(r, "limits.nesting", &c.Limits.Nesting, 64)
	amount(r, "limits.running_turns", &c.Limits.RunningTurns, 1024)
	amount(r, "limits.queued_turns", &c.Limits.QueuedTurns, 64)
	amount(r, "limits.streams", &c.Limits.Streams, 4096)
	amount(r, "limits.delegation_depth", &c.Limits.DelegationDepth, 3)
	amount(r, "drain_timeout", &c.DrainTimeout, 0)
	amount(r, "retention", &c.Retention, 0)
	choice(r, "log.level", &c.Log.Level, "info", "trace", "debug", "info", "warn", "error", "off")

	var private []string
	for _, path := range append(c.Private, c.TLS.KeyFile) {
		if path = env.abs("", path); path != "" {
			private = append(private, path, sandbox.FollowLinks(path))
		}
	}
	c.Private, c.SecretEnv = set(private), set(c.SecretEnv)
	return c, r.problems
}

func (r *resolver) network(c *Config) {
	c.Listen = r.env.address("", cmp.Or(c.Listen, "127.0.0.1:7420"))
	c.TLS.CertFile, c.TLS.KeyFile = r.env.abs("", c.TLS.CertFile), r.env.abs("", c.TLS.KeyFile)
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		r.add("tls", "set both cert_file and key_file, or neither")
	}
	if path, unix := strings.CutPrefix(c.Listen, "unix:"); !unix || path == "" {
		_, port, _ := net.SplitHostPort(c.Listen)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			r.add("listen", "%q is no address; write HOST:PORT, such as 127.0.0.1:7420, or unix:PATH", c.Listen)
		} else if err := c.checkExposure(c.Listen); err != nil {
			r.problems = append(r.problems, err)
		}
	}

	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	for key, value := range sorted(map[string]string{"public_url": c.PublicURL, "card.provider.url": c.Card.Provider.URL}) {
		if u, err := url.Parse(value); value != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
			r.add(key, "must be an http or https URL without a password, such as https://agents.example.com")
		}
	}
	for _, host := range c.AllowedHosts {
		if host == "" || strings.ContainsAny(host, "/ *") {
			r.add("allowed_hosts", "%q is no host name; write one such as agents.example.com", host)
		}
	}
	c.AllowedOrigins = slices.Clone(c.AllowedOrigins)
	for i, origin := range c.AllowedOrigins {
		origin = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if u, err := url.Parse(origin); err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
			r.add("allowed_origins", "%q is no origin; write one such as http://localhost:5173", origin)
		}
		c.AllowedOrigins[i] = origin
	}
	for _, target := range c.Push.AllowedTargets {
		_, notAddress := netip.ParseAddr(target)
		if _, notRange := netip.ParsePrefix(target); notAddress != nil && notRange != nil {
			r.add("push.allowed_targets", "%q is no IP address or CIDR range, such as 127.0.0.1 or 10.0.0.0/8", target)
		}
	}
}

// CheckListener refuses an address beyond loopback unless the traffic to it is protected.
func (c Config) CheckListener(addr net.Addr) error {
	if !strings.HasPrefix(addr.Network(), "tcp") {
		return nil
	}
	if err := c.checkExposure(addr.String()); err != nil {
		return err
	}
	return nil
}

func (c Config) checkExposure(address string) *Error {
	host, _, _ := net.SplitHostPort(address)
	if net.ParseIP(host).IsLoopback() || strings.EqualFold(host, "localhost") || c.TLS.CertFile != "" || c.TLS.ByProxy {
		return nil
	}
	return &Error{Key: "listen", Problem: address + " is open to other machines, and tokens would cross the network in the clear; " +
		"set tls.cert_file and tls.key_file, or tls.by_proxy if a proxy in front provides TLS"}
}

// folders returns the link-free forms of paths, which must be folders.
func (r *resolver) folders(key, dir string, paths []string) []string {
	var folders []string
	for _, path := range paths {
		path = r.env.abs(dir, path)
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			r.add(key, "%q is not an existing folder; create it, or correct the path", path)
		} else if path = sandbox.FollowLinks(path); !slices.Contains(folders, path) {
			folders = append(folders, path)
		}
	}
	return folders
}

// amount gives a number its default, and refuses a negative one.
func amount[T int | int64 | time.Duration](r *resolver, key string, value *T, preset T) {
	if *value = cmp.Or(*value, preset); *value < 0 {
		r.add(key, "%v is negative", *value)
	}
}

// choice gives a word its default, and reports whether it is valid.
func choice[T ~string](r *resolver, key string, value *T, preset T, valid ...T) bool {
	*value = cmp.Or(T(strings.ToLower(string(*value))), preset)
	if *value == "" || slices.Contains(valid, *value) {
		return true
	}
	r.add(key, "%q is not one of %q", *value, valid)
	return false
}

func set(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// sorted yields a map in the order of its keys, so that errors come in the same order each time.
func sorted[V any](m map[string]V) func(yield func(string, V) bool) {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
