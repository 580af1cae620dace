package host_test

import (
	"crypto/ed25519"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/config"
)

type object = map[string]any

// postJSON returns the status and the body with which a host answers.
func postJSON(t *testing.T, h *host.Host, token, path string, body object) (int, []byte) {
	t.Helper()
	data, err := json.Marshal(body)
	must(t, err)
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(string(data)))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	h.Handler().ServeHTTP(w, r)
	return w.Code, w.Body.Bytes()
}

func TestSigningOutEndsThatBrowsersTokensAndStreams(t *testing.T) {
	h := start(t, host.Config{}, host.Options{}, newAgent("agent"))
	server := httptest.NewServer(h.Handler())
	defer server.Close()
	signIn := func(key []byte) string {
		var got struct{ Code, Token string }
		_, answer := postJSON(t, h, h.OwnerToken(), "/v1/signin/codes", nil)
		must(t, json.Unmarshal(answer, &got))
		_, answer = postJSON(t, h, "", "/v1/signin", object{"code": got.Code, "key": key})
		must(t, json.Unmarshal(answer, &got))
		return got.Token
	}
	key := make([]byte, ed25519.PublicKeySize)
	earlier, current, keyless, other := signIn(key), signIn(key), signIn([]byte{}), signIn([]byte{})

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/v1/events", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+earlier)
	stream, err := server.Client().Do(request)
	must(t, err)
	defer stream.Body.Close()

	for token, body := range map[string]object{current: {"key": key}, keyless: {}, h.Token(): {}} {
		if status, answer := postJSON(t, h, token, "/v1/signout", body); status != http.StatusNoContent {
			t.Errorf("signing out: %d %s", status, answer)
		}
	}
	for i, token := range []string{earlier, current, keyless, other, h.Token()} {
		if status, _ := get(t, server.Client(), server.URL+"/v1/host", token); (status == http.StatusOK) != (i > 2) {
			t.Fatalf("token %d gets %d", i, status)
		}
	}
	_, err = io.Copy(io.Discard, stream.Body)
	must(t, err)
}

func TestCallingARequestGRPCLiftsNoLimit(t *testing.T) {
	h := start(t, host.Config{Limits: config.Limits{BodyBytes: 100}}, host.Options{}, newAgent("agent"))
	for _, path := range []string{"/a2a", "/a2a/rest/message:send", "/v1/markdown", "/v1/signin"} {
		body := strings.NewReader(strings.Repeat(" ", 1000) + "{}")
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "http://localhost"+path, body)
		r.ProtoMajor, r.Header = 2, http.Header{"Content-Type": {"application/grpc+json"}, "Authorization": {"Bearer " + h.Token()}}
		if h.Handler().ServeHTTP(w, r); w.Code != http.StatusNotFound || body.Len() < 900 {
			t.Errorf("%s: got %d, with %d bytes unread", path, w.Code, body.Len())
		}
	}
}

func TestARemovedPrincipalsWebhookHearsNoMore(t *testing.T) {
	posts := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.URL.Path + " " + string(body)
	}))
	defer hook.Close()
	cfg := only(config.Executor{})
	cfg.Workspaces, cfg.Push.AllowedTargets = []string{t.TempDir()}, []string{"127.0.0.1"}
	cfg.Credentials = map[string]config.Credential{"gone": {Secret: "gone"}, "kept": {Secret: "kept"}}
	h := start(t, cfg, host.Options{}, newAgent("agent"))
	for name := range cfg.Credentials {
		if status, answer := postJSON(t, h, name, "/a2a/rest/message:send", object{
			"message":       object{"messageId": "1", "role": "ROLE_USER", "parts": []object{{"text": "hang"}}},
			"configuration": object{"returnImmediately": true, "taskPushNotificationConfig": object{"url": hook.URL + "/" + name}},
		}); status != http.StatusOK {
			t.Fatalf("%d %s", status, answer)
		}
		eventually(t, "a push", func() bool { return len(posts) > 0 && strings.Contains(<-posts, "TASK_STATE_WORKING") })
	}

	delete(cfg.Credentials, "gone")
	must(t, h.Reload(t.Context(), cfg))
	must(t, h.Close())
	eventually(t, "the last push", func() bool { return len(posts) > 0 })
	for len(posts) > 0 {
		if last := <-posts; !strings.HasPrefix(last, "/kept ") {
			t.Errorf("after the removal: %s", last)
		}
	}
}
