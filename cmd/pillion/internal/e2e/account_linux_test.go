package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// startAccountService stands in for the service behind a ChatGPT login. As Codex's proxy too, it
// refuses whatever Codex would fetch from elsewhere.
func startAccountService(t *testing.T) (url string, codeEntered *atomic.Bool) {
	codeEntered = new(atomic.Bool)
	claims := `{"email": "rider@example.com", "exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_plan_type": "pro", "chatgpt_account_id": "acct", "chatgpt_user_id": "user"}}`
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	answers := map[string]string{
		"/api/accounts/deviceauth/usercode": `{"device_auth_id": "device", "user_code": "RIDE-1234", "interval": "1"}`,
		"/api/accounts/deviceauth/token":    `{"authorization_code": "code", "code_challenge": "challenge", "code_verifier": "verifier"}`,
		"/oauth/token":                      fmt.Sprintf(`{"id_token": %q, "access_token": %[1]q, "refresh_token": "refresh"}`, token),
		"/oauth/revoke":                     `{}`,
		"/api/codex/accounts/check":         `{"accounts": [{"id": "acct", "workspace_backend_origin": "https://backend.invalid", "account_routing_override": "NO_CONSTRAINT"}]}`,
		"/api/codex/usage": `{"plan_type": "pro", "rate_limit": {"allowed": true, "limit_reached": false, "primary_window":
			{"used_percent": 42, "limit_window_seconds": 3600, "reset_after_seconds": 60, "reset_at": 2000000000}}}`,
		"/connectors/directory/list": `{"apps": [{"id": "atlas", "name": "Atlas", "description": "Maps."}]}`,

		"initialize": `{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "apps", "version": "1"}}`,
		"tools/list": `{"tools": [{"name": "route", "inputSchema": {"type": "object"}, "_meta": {"connector_id": "atlas", "connector_name": "Atlas"}}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[r.URL.Path]
		if strings.HasSuffix(r.URL.Path, "/mcp") { // An app is enabled if this MCP server has a tool of it.
			var call struct {
				ID     json.RawMessage
				Method string
			}
			if json.NewDecoder(r.Body).Decode(&call) == nil && call.ID == nil {
				w.WriteHeader(http.StatusAccepted)
				return
			}
			answer, known = answers[call.Method]
			answer = fmt.Sprintf(`{"jsonrpc": "2.0", "id": %s, "result": %s}`, call.ID, answer)
		}
		if !known || strings.HasSuffix(r.URL.Path, "deviceauth/token") && !codeEntered.Load() {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL, codeEntered
}

func TestCodexAccount(t *testing.T) {
	t.Parallel()
	service, codeEntered := startAccountService(t)
	const needsLogin = "model_providers.scripted.requires_openai_auth = true"
	h := rig.NewHost(t, rig.Options{
		Codex: rig.Map{"env": rig.Map{
			"CODEX_APP_SERVER_LOGIN_ISSUER": service, "CODEX_REVOKE_TOKEN_URL_OVERRIDE": service + "/oauth/revoke", "HTTPS_PROXY": service,
		}},
		CodexSettings: []string{
			needsLogin, `chatgpt_base_url = "` + service + `"`, `cli_auth_credentials_store = "file"`,
			"features.apps = true", "features.plugins = true", `plugins."kit@local".enabled = true`,
		},
	})
	for _, dir := range []string{filepath.Join(h.Workspace, "kit"), filepath.Join(h.CodexHome, "plugins/cache/local/kit/local")} {
		rig.WriteFile(t, filepath.Join(dir, ".codex-plugin/plugin.json"), `{"name": "kit", "description": "A tool kit."}`)
		writeSkill(t, dir, "mending")
	}
	rig.WriteFile(t, filepath.Join(h.Workspace, ".agents/plugins/marketplace.json"),
		`{"name": "local", "plugins": [{"name": "kit", "source": {"source": "local", "path": "./kit"}}]}`)

	// A browser login takes a fixed port from whoever has it, so that Codex gets a network of its own.
	apart := rig.WriteFile(t, filepath.Join(rig.Dir(t), "codex"), fmt.Sprintf("#!/bin/sh\nexec unshare -Urn %q \"$@\"\n", rig.Codex(t)))
	rig.Check(t, os.Chmod(apart, 0o700))
	h.Configure(t, rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{
		"apart": anotherCodex(t, h, rig.Map{"settings": rig.Map{"codex_path": apart}}, needsLogin),
	}})
	h.Start(t)
	c := h.Client(t)

	type step struct{ LoginID, URL, UserCode string }
	login := func(t *testing.T, params rig.Map) step {
		return shortOperation[step](t, h.Owner, "login.start", rig.Map{"params": params})
	}
	// follows needs no refresh and no polling: each change of readiness is an event.
	follows := func(t *testing.T, want catalog.Readiness, act func()) {
		next := listenForChanges(t, h.API)
		for act(); listing(t, h.API, rig.CodexID).Readiness != want; {
			next(api.CatalogChanged)
		}
	}
	logOut := func(t *testing.T) {
		follows(t, catalog.AuthRequired, func() { shortOperation[any](t, h.Owner, "logout", rig.Map{}) })
		wantFailure(t, c.Send(t, "say logged out"), "auth_required", "not logged in", "pillion login")
		wantSame(t, "requests to the model", len(h.Model.Requests("logged out")), 0)
	}

	t.Run("logged out, the catalog says what to do", func(t *testing.T) {
		entry := untilListed(t, h.API, rig.CodexID, catalog.AuthRequired)
		wantWords(t, entry.Reason, "not logged in")
		wantWords(t, entry.Remedy, "pillion login")
		wantSame(t, "the operation", entry.LoginOperation, "login.start")
		wantOperationRefused(t, h.Owner, "exec.start", rig.Map{"params": rig.Map{"command": []string{"true"}}}, http.StatusNotFound)
		wantOperationRefused(t, h.Owner, "login.start", rig.Map{"params": rig.Map{"method": "api_key"}}, http.StatusBadRequest, "apiKey")
	})

	t.Run("with an API key", func(t *testing.T) {
		const key = "sk-dummy-key-for-a-login"
		follows(t, catalog.Ready, func() { login(t, rig.Map{"apiKey": key}) })
		c.Ask(t, "say with the key")
		wantSame(t, "the credential", h.Model.Last("with the key").Header.Get("Authorization"), "Bearer "+key)
		wantNoWords(t, rig.Answer(c.Ask(t, "exec cat "+h.CodexHome+"/auth.json"))+h.Logs(), key)
		logOut(t)
	})

	t.Run("with a device code", func(t *testing.T) {
		abandoned := login(t, rig.Map{"method": "device_code"})
		shortOperation[any](t, h.Owner, "login.cancel", rig.Map{"params": rig.Map{"loginId": abandoned.LoginID}})
		started := login(t, rig.Map{"method": "device_code"})
		wantWords(t, started.URL+" "+started.UserCode, service, "RIDE-1234")
		wantSame(t, "the readiness meanwhile", listing(t, h.API, rig.CodexID).Readiness, catalog.AuthRequired)
		follows(t, catalog.Ready, func() { codeEntered.Store(true) })
	})

	t.Run("what the account has", func(t *testing.T) {
		limits := shortOperation[struct {
			RateLimits struct{ Primary struct{ UsedPercent int } }
		}](t, h.API, "rate_limits.read", rig.Map{})
		wantSame(t, "the allowance used", limits.RateLimits.Primary.UsedPercent, 42)

		next := listenForChanges(t, h.API)
		atlas := extensionNamed(t, h.API, "apps.list", "Atlas")
		wantSame(t, "the app", atlas, codexExtension{"mention", "Atlas", "app://atlas", "Maps.", true})
		for next(api.ExecutorChanged).Topic != "apps" {
			continue
		}
		c.Ask(t, "naming an app", atlas.part())
		atlas.Path = "app://unlisted"
		wantFailure(t, c.Send(t, "naming no app", atlas.part()), "invalid_input", "app://unlisted")

		kit := extensionNamed(t, h.API, "plugins.list", "kit")
		detail := shortOperation[struct{ Description string }](t, h.API, "plugins.read", rig.Map{"params": rig.Map{"path": kit.Path}})
		wantSame(t, "the plugin", detail.Description, "A tool kit.")
		c.Ask(t, "without a mention")
		c.Ask(t, "with a mention", kit.part())
		if mentions := func(prompt string) int { return strings.Count(string(h.Model.Last(prompt).Body), "kit") }; mentions("with a mention") <= mentions("without a mention") {
			t.Error("the mention did not reach the model")
		}
		logOut(t)
	})

	t.Run("in a browser, given up", func(t *testing.T) {
		var started struct{ Result step }
		h.Owner.Post(t, operationPath("apart", "login.start"), rig.Map{"params": rig.Map{"method": "browser"}}, &started)
		wantWords(t, started.Result.URL, "https://", "redirect_uri=")
		h.Owner.Post(t, operationPath("apart", "login.cancel"), rig.Map{"params": rig.Map{"loginId": started.Result.LoginID}}, nil)
		rig.Wait(t, "the catalog to say why", func() bool { return strings.Contains(listing(t, h.API, "apart").Reason, "not logged in: ") })
	})
}
