package sandbox

import (
	"strings"
	"testing"
)

func TestIsCredential(t *testing.T) {
	for want, names := range map[bool]string{
		true: `OPENAI_API_KEY apikey MyToken GH_TOKEN API_TOKENS client_secret PGPASSWORD DB_PASSWD MYSQL_PWD DB_PASS SSHPASS
			GITHUB_PAT SSH_AUTH_SOCK npm_config__auth SESSION_COOKIE GOOGLE_APPLICATION_CREDENTIALS AWS_ACCESS_KEY_ID
			GPG_PASSPHRASE SENTRY_DSN SLACK_WEBHOOK_URL OP_SESSION_my OTEL_EXPORTER_OTLP_HEADERS KEYBOARD_SECRET KEYCLOAK_PASS`,
		false: `PATH PWD OLDPWD HOME KEYBOARD KEYTIMEOUT GIT_AUTHOR_NAME XAUTHORITY TOKENIZERS_PARALLELISM GOPATH COMPASS_DIR
			CLAUDE_CODE_MAX_OUTPUT_TOKENS GEMINI_DEFAULT_AUTH_TYPE GIT_CONFIG_KEY_0 XDG_SESSION_ID SSL_CERT_FILE NO_PROXY
			NODE_EXTRA_CA_CERTS CODEX_CA_CERTIFICATE GOPRIVATE PATHEXT`,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredential(name) != want {
				t.Errorf("IsCredential(%q) is not %v", name, want)
			}
		}
	}
}

func TestFilter(t *testing.T) {
	for name, tc := range map[string]struct {
		env                          Env
		goos, environ, agent, hidden string
	}{
		"credentials stay behind": {environ: "PATH=/bin api_key=1 B= junk", agent: "B= PATH=/bin"},
		"nothing left":            {environ: "KEY=1"},
		"passwords in values": {
			environ: "DATABASE_URL=postgres://u:p@db/x R=redis://:p@db S=Server=db;Password=p G=https://0123456789abcdefghijklmn@host " +
				"A=http://host:80/@scope B=ssh://git@host/repo",
			agent: "A=http://host:80/@scope B=ssh://git@host/repo",
		},
		"proxies": {
			environ: "HTTPS_PROXY=http://u:p@proxy all_proxy=u:p@proxy http_proxy=http://proxy",
			agent:   "HTTPS_PROXY=http://u:p@proxy all_proxy=u:p@proxy http_proxy=http://proxy", hidden: "HTTPS_PROXY all_proxy",
		},
		"passed": {
			env:     Env{Pass: []string{"A_KEY", "ODD", "UNSET", "BOTH"}, Commands: []string{"GH_TOKEN", "BOTH"}},
			environ: "A_KEY=1 B_KEY=2 BOTH=3 GH_TOKEN=4 ODD=5", agent: "A_KEY=1 BOTH=3 GH_TOKEN=4 ODD=5", hidden: "A_KEY ODD",
		},
		"set": {
			env:     Env{Set: map[string]string{"HOME": "/new", "A_KEY": "1"}},
			environ: "HOME=/old", agent: "A_KEY=1 HOME=/new", hidden: "A_KEY",
		},
		"ours never pass": {
			env:     Env{InheritCredentials: true, Pass: []string{"PILLION_TOKEN"}, Commands: []string{"PLUGIN_CLIENT_CERT"}},
			environ: "A_KEY=1 PILLION_TOKEN=2 pillion_listen=3 PLUGIN_CLIENT_CERT=4 PLUGIN_DIR=5", agent: "A_KEY=1 PLUGIN_DIR=5", hidden: "A_KEY",
		},
		"git settings stay together": {
			environ: "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a.b GIT_CONFIG_VALUE_0=c",
			agent:   "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a.b GIT_CONFIG_VALUE_0=c",
		},
		"git settings go together": {environ: "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0=Authorization:x"},
		"names on Linux":           {env: Env{Pass: []string{"a_key"}}, environ: "A_KEY=1"},
		"names on Windows": {
			env: Env{Set: map[string]string{"PATH": "new"}, Pass: []string{"a_key"}}, goos: "windows",
			environ: `=C:=C:\ A_Key=1 Path=old`, agent: "A_Key=1 PATH=new", hidden: "A_Key",
		},
	} {
		agent, hidden := tc.env.filter(tc.goos, strings.Fields(tc.environ))
		// To exec.Cmd a nil environment means "inherit everything".
		if agent == nil || strings.Join(agent, " ") != tc.agent || strings.Join(hidden, " ") != tc.hidden {
			t.Errorf("%s: got %#v hiding %q, want %q hiding %q", name, agent, hidden, tc.agent, tc.hidden)
		}
	}
}
