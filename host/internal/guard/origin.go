package guard

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/host/config"
)

// knownHost stops DNS rebinding, in which a page points its own name at this machine. That takes a
// name, and a port that a browser can dial: an IP address and a Unix socket are safe as they are.
func knownHost(cfg *config.Config, r *http.Request) bool {
	name := hostname(r.Host)
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" {
		return true
	}
	if _, ok := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr); ok {
		return true
	}
	known := slices.Concat(cfg.AllowedHosts, cfg.AllowedOrigins, []string{cfg.PublicURL, cfg.Listen})
	return name != "" && slices.ContainsFunc(known, func(address string) bool { return hostname(address) == name })
}

// hostname returns the name in a URL, or in a host with or without its port.
func hostname(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		u = &url.URL{Host: address}
	}
	return strings.ToLower(strings.TrimSuffix(u.Hostname(), "."))
}

// knownOrigin admits the host's own pages and the configured ones. Another port of the same machine
// is another origin.
func knownOrigin(cfg *config.Config, r *http.Request, origin string) bool {
	known := append([]string{"http://" + r.Host, "https://" + r.Host, cfg.PublicURL}, cfg.AllowedOrigins...)
	return slices.ContainsFunc(known, func(address string) bool { return strings.EqualFold(originOf(address), origin) })
}

// originOf writes an address as a browser does in Origin.
func originOf(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return address
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, usualPort)
}
