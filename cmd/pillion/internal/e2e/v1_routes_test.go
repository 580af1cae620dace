package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// v1Host is the one host that the tests of /v1 share.
type v1Host struct {
	*rig.Host
	client   rig.Client
	stranger rig.API // another principal
}

func TestV1(t *testing.T) {
	t.Parallel()
	const secret = "another-principal-0123456789abcdef"
	host := rig.StartHost(t, rig.Options{Config: rig.Map{"credentials": rig.Map{"other": rig.Map{"secret": secret, "may_operate": true}}}})
	h := v1Host{host, host.Client(t), host.As(secret)}

	t.Run("catalog", h.catalog)
	t.Run("events", h.events)
	t.Run("status and metrics", h.status)
	t.Run("openapi", h.openAPI)
	t.Run("refusals", h.refusals)
	t.Run("listing and searching", h.listing)
	t.Run("a conversation's life", h.life)
	t.Run("notes", h.notes)
	t.Run("adopting", h.adopt)
	t.Run("large content", h.large)
	t.Run("operations", h.operations)
	t.Run("another principal", h.isolation)
	t.Run("signing in", h.signIn) // last, since it moves the host
}

func v1Get[V any](t *testing.T, from rig.API, path string) (value V) {
	t.Helper()
	from.Get(t, path, &value)
	return value
}

// v1Refused wants that status, and an api.Error with that code whose message has that text.
func v1Refused(t *testing.T, r rig.Response, status int, code api.Code, text string) {
	t.Helper()
	var got api.Error
	err := json.Unmarshal(r.Body, &got)
	if err != nil || r.Status != status || got.Code != code || !strings.Contains(got.Message, text) || r.Header.Get("Content-Type") != "application/json" {
		t.Errorf("got %d %s %s, want %d, %s and %q", r.Status, r.Header.Get("Content-Type"), r.Body, status, code, text)
	}
}

// v1Follow opens /v1/events. Each call of until reads up to a change that it accepts, and returns all that it read.
func v1Follow(t *testing.T, from rig.API, after string) (until func(func(api.Change) bool) []api.Change) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, from.URL+"/v1/events", nil)
	rig.Check(t, err)
	req.Header.Set("Last-Event-ID", after)
	resp, err := from.HTTP().Do(req) //nolint:bodyclose // the end of the test closes it
	rig.Check(t, err)
	if h := resp.Header; h.Get("Content-Type") != "text/event-stream" || h.Get("X-Accel-Buffering") != "no" {
		t.Fatalf("%s with %v", resp.Status, h)
	}
	lines := bufio.NewScanner(resp.Body)
	return func(last func(api.Change) bool) (read []api.Change) {
		t.Helper()
		defer time.AfterFunc(rig.Patience, func() { resp.Body.Close() }).Stop()
		for id := ""; lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				id = value
			case "data":
				var change api.Change
				if err := json.Unmarshal([]byte(value), &change); err != nil || change.ID != id {
					t.Fatalf("event %q has the data %s (%v)", id, value, err)
				}
				if read = append(read, change); last(change) {
					return read
				}
			}
		}
		t.Fatalf("the stream ended after %+v", read)
		return nil
	}
}

func v1Any(api.Change) bool { return true }
