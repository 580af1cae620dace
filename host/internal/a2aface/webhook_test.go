package a2aface

import (
	"net/netip"
	"testing"
)

func TestPushTargets(t *testing.T) {
	allowed := []string{"10.1.0.0/16", "::1"}
	for address, want := range map[string]bool{
		"203.0.113.7": true, "2001:db8::1": true, "10.1.2.3": true, "::ffff:10.1.2.3": true, "::1": true,
		"10.2.0.1": false, "127.0.0.1": false, "::ffff:127.0.0.1": false, "0.0.0.0": false, "::": false, "169.254.1.1": false,
		"100.64.0.1": false, "fd00::1": false, "fe80::1%eth0": false, "64:ff9b::a02:1": false, "224.0.0.1": false,
	} {
		if err := checkTarget(netip.MustParseAddr(address), allowed); (err == nil) != want {
			t.Errorf("%s: got %v, want it allowed: %v", address, err, want)
		}
	}
}
