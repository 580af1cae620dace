package a2aface

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2acompat/a2av0"

	"github.com/pillion-dev/pillion/host/api"
)

const (
	maxWebhookBytes = 16 << 10
	postTimeout     = 15 * time.Second
)

// A webhook is a push configuration as it is stored, with what is needed to speak to its client.
type webhook struct {
	Config  a2a.PushConfig      `json:"config"`
	Version a2a.ProtocolVersion `json:"version"`
	Base    string              `json:"base"`
}

// check refuses a configuration that could never be delivered to. A host name is judged only when
// it is dialled, by the address that it has then.
func (p *pusher) check(config *a2a.PushConfig) error {
	auth := cmp.Or(config.Auth, &a2a.PushAuthInfo{})
	all := config.ID + config.Tenant + config.URL + config.Token + auth.Scheme + auth.Credentials
	u, err := url.Parse(config.URL)
	switch {
	case len(all) > maxWebhookBytes || strings.ContainsFunc(all, unicode.IsControl):
		return api.Errorf(api.Invalid, "a push configuration must be at most %d bytes, with no control characters", maxWebhookBytes)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return api.Errorf(api.Invalid, "a push configuration's url must be an absolute http or https URL")
	}
	allowed := p.core.Config().Push.AllowedTargets
	if strings.EqualFold(u.Hostname(), "localhost") && checkTarget(netip.IPv6Loopback(), allowed) != nil {
		return checkTarget(netip.AddrFrom4([4]byte{127, 0, 0, 1}), allowed)
	}
	if address, err := netip.ParseAddr(u.Hostname()); err == nil {
		return checkTarget(address, allowed)
	}
	return nil
}

// notPublic are the ranges, beyond those that netip knows, that are local or can lead to a local one.
var notPublic = []string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b::/32", "2002::/16", "fec0::/10"}

func checkTarget(address netip.Addr, allowed []string) error {
	address = address.Unmap().WithZone("")
	holds := func(target string) bool {
		if prefix, err := netip.ParsePrefix(target); err == nil {
			return prefix.Contains(address)
		}
		one, _ := netip.ParseAddr(target)
		return one.Unmap() == address
	}
	if address.IsGlobalUnicast() && !address.IsPrivate() && !slices.ContainsFunc(notPublic, holds) || slices.ContainsFunc(allowed, holds) {
		return nil
	}
	return api.Errorf(api.Invalid, "%s is not a public address; the host notifies it only if push.allowed_targets lists it", address)
}

// newClient checks every connection's address. A proxy, a redirect or a kept connection would get
// round that, so it has none.
func (p *pusher) newClient() *http.Client {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkTarget(target.Addr(), p.core.Config().Push.AllowedTargets)
	}}
	return &http.Client{
		Transport:     &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       postTimeout,
	}
}

// post sends a task once. If that fails, again says whether another attempt may do better.
func (p *pusher) post(ctx context.Context, hook webhook, t api.Task) (again bool, err error) {
	task := view{base: hook.Base, history: math.MaxInt}.task(t)
	var payload any = a2a.StreamResponse{Event: task}
	tokenHeader := "A2A-Notification-Token"
	if hook.Version == a2av0.Version {
		payload, tokenHeader = a2av0.FromV1Task(task), "X-"+tokenHeader
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return false, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.Config.URL, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	req.Header.Set("Content-Type", jsonType)
	if hook.Config.Token != "" {
		req.Header.Set(tokenHeader, hook.Config.Token)
	}
	if auth := hook.Config.Auth; auth != nil && auth.Credentials != "" {
		req.Header.Set("Authorization", cmp.Or(auth.Scheme, "Bearer")+" "+auth.Credentials)
	}
	resp, err := p.client.Do(req)
	if err != nil {
		return api.CodeOf(err) != api.Invalid, errors.Unwrap(err) // without the URL, which may hold a secret
	}
	_ = resp.Body.Close()
	if status := resp.StatusCode; status/100 != 2 {
		return status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests, fmt.Errorf("the webhook answered %d", status)
	}
	return false, nil
}
