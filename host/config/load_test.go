package config_test

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/testdata/rig"
)

const preset = "acme.agent"

// A home is a user's home folder, with a project in it.
type home string

func newHome(t *testing.T) home {
	dir := rig.Dir(t)
	rig.Check(t, os.Mkdir(filepath.Join(dir, "app"), 0o700))
	return home(dir)
}

func (h home) path(name string) string { return filepath.Join(string(h), name) }

func (h home) write(t *testing.T, name, text string) string {
	return rig.WriteFile(t, h.path(name), text)
}

func (h home) sources(file string, env ...string) config.Sources {
	return config.Sources{File: file, Environ: append(env, "HOME="+string(h)), DefaultExecutor: preset}
}

func load(t *testing.T, s config.Sources) config.Config {
	t.Helper()
	c, err := config.Load(s)
	rig.Check(t, err)
	return c
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("the error does not say %q: %v", word, err)
		}
	}
}

func TestDefaults(t *testing.T) {
	h := newHome(t)
	t.Chdir(h.path("app"))
	h.write(t, "app/config.yaml", "listen: never read")
	c := load(t, h.sources(""))
	same(t, "the configuration", c, config.Config{
		Listen: "127.0.0.1:7420", StateDir: h.path(".local/state/pillion"), Workspaces: []string{h.path("app")}, DefaultExecutor: preset,
		Executors: map[string]config.Executor{preset: {
			Plugin: preset, Sandbox: "read-only", MaxSandbox: "read-only", Approvals: "decline", BackgroundCommands: "turn",
			IdleTimeout: 10 * time.Minute, ApprovalTimeout: time.Hour, ProbeTimeout: 15 * time.Second, DisposeGrace: 3 * time.Second,
			Source: config.Source{Dir: h.path("app")},
		}},
		Limits:    config.Limits{BodyBytes: 32 << 20, Nesting: 64, RunningTurns: 1024, QueuedTurns: 64, Streams: 4096, DelegationDepth: 3},
		Log:       config.Log{Level: "info"},
		Private:   []string{h.path(".config/pillion"), h.path(".config/pillion/executors.d"), h.path(".local/state/pillion")},
		SecretEnv: []string{"PILLION_TOKEN"},
	})
	again, err := c.Resolve()
	rig.Check(t, err)
	same(t, "resolved twice", again, c)

	for _, dir := range []string{"/", string(h), filepath.Dir(string(h))} {
		t.Chdir(dir)
		same(t, "the workspaces in "+dir, load(t, h.sources("")).Workspaces, []string(nil))
	}
}

func TestFormatsAgree(t *testing.T) {
	h := newHome(t)
	texts := map[string]string{
		"yaml": `
workspaces: [~/app]
limits: {body_bytes: 10000000}
executors:
  acme.agent:
    idle_timeout: 1m
    network: true
    env: {Mixed.Case: ~/x, PORT: 80}
    settings: {a.B: 1, bin: ~/bin, list: [x]}
`,
		"toml": `
workspaces = ["~/app"]
limits.body_bytes = 10000000
[executors."acme.agent"]
idle_timeout = "1m"
network = true
env = {"Mixed.Case" = "~/x", PORT = 80}
settings = {"a.B" = 1, bin = "~/bin", list = ["x"]}
`,
		"JSON": `{"workspaces": ["~/app"], "limits": {"body_bytes": 10000000},
"executors": {"acme.agent": {"idle_timeout": "1m", "network": true,
"env": {"Mixed.Case": "~/x", "PORT": 80}, "settings": {"a.B": 1, "bin": "~/bin", "list": ["x"]}}}}`,
	}
	for format, text := range texts {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		rig.Check(t, err)
		for name, saved := range map[string]string{"plain": text, "BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": utf16} {
			c := load(t, h.sources(h.write(t, "c."+format, saved)))
			e := c.Executors[preset]
			same(t, format+" "+name, []any{c.Workspaces, c.Limits.BodyBytes, e.IdleTimeout, e.Network, e.Env, string(e.Settings)}, []any{
				[]string{h.path("app")}, int64(10000000), time.Minute, true, map[string]string{"Mixed.Case": h.path("x"), "PORT": "80"},
				`{"a.B":1,"bin":"` + h.path("bin") + `","list":["x"]}`,
			})
		}
	}
}

func TestLayers(t *testing.T) {
	h := newHome(t)
	h.write(t, ".config/pillion/config.yaml", "listen: 127.0.0.1:1\nlog: {level: warn}\nstate_dir: state\nexecutors: {my.agent-1: {model: file, settings: {keepCase: x}}}")
	more := h.write(t, ".config/pillion/executors.d/more.json", `{"executors": {"more": {"plugin": "../more"}}}`)
	h.write(t, ".config/pillion/executors.d/.more.json", "an editor's")
	s := h.sources("", "PILLION_LISTEN=127.0.0.1:2", "PILLION_LOG__LEVEL=debug", "PILLION_RETENTION=", "PILLION_ALLOWED_HOSTS=a.test, b.test",
		"PILLION_EXECUTORS__MY_AGENT_1__MODEL=variable", "PILLION_EXECUTORS__MY_AGENT_1__ENV__Http_Proxy=p",
		"PILLION_EXECUTORS__MY_AGENT_1__SETTINGS__KEEPCASE=true", "PILLION_EXECUTORS__MY_AGENT_1__SETTINGS__SOME_LIST=[1]",
		"PILLION_PLUGIN=executor", "PILLION_SERVICE_HOST=10.0.0.1", "PILLION_VERSION=1", "PILLION_URL=x")
	s.Flags.Listen = "127.0.0.1:3"
	c := load(t, s)
	mine := c.Executors["my.agent-1"]
	same(t, "the host's keys", []any{c.Listen, c.Log.Level, c.StateDir, c.AllowedHosts, len(c.Executors), c.DefaultExecutor},
		[]any{"127.0.0.1:3", "debug", h.path(".config/pillion/state"), []string{"a.test", "b.test"}, 2, "more"})
	same(t, "the dotted id's", []any{mine.Model, mine.Env, string(mine.Settings)},
		[]any{"variable", map[string]string{"Http_Proxy": "p"}, `{"keepCase":true,"some_list":[1]}`})
	same(t, "the added one's", []string{c.Executors["more"].Plugin, c.Executors["more"].Source.File}, []string{h.path(".config/pillion/more"), more})

	rig.Check(t, os.Remove(h.path(".config/pillion/config.yaml")))
	c = load(t, h.sources(""))
	same(t, "executors.d beside the default", []any{len(c.Executors), c.DefaultExecutor}, []any{2, preset})
}

func TestMistakes(t *testing.T) {
	h := newHome(t)
	for _, c := range []struct{ name, text, want string }{
		{"c.yaml", "workspace: [app]", `workspace: unknown key; did you mean "workspaces"?`},
		{"c.yaml", "executors: {a: {maxSandbox: x}}", `executors.a.maxSandbox: unknown key; did you mean "max_sandbox"?`},
		{"c.yaml", "executors: {a: {idle_timeout: 30}}", `executors.a.idle_timeout: "30" is no duration`},
		{"c.json", `{"retention": 30}`, `retention: "30" is no duration`},
		{"c.yaml", "retention: -1s", "retention: -1s is negative"},
		{"c.yaml", "limits: {streams: 1.5}", "no whole number"},
		{"c.yaml", "limits: 3", "limits: takes keys with values"},
		{"c.yaml", "tls: {by_proxy: maybe}", "neither true nor false"},
		{"c.yaml", "listen: 0.0.0.0:80", "tls.by_proxy"},
		{"c.yaml", "listen: ':80'", "tls.by_proxy"},
		{"c.yaml", "listen: 7420", "HOST:PORT"},
		{"c.yaml", "workspaces: [missing]", "not an existing folder"},
		{"c.yaml", "workspaces: [app]\nstate_dir: .", "lies in state_dir"},
		{"c.yaml", "default_executor: b", `there is no executor "b"`},
		{"c.yaml", "allowed_origins: ['*']", "is no origin"},
		{"c.yaml", "executors: {a: {sandbox: workspace-write, max_sandbox: read-only}}", "wider than max_sandbox"},
		{"c.yaml", "executors: {a: {sandbox: none}}", `"danger-full-access"`},
		{"c.yaml", "executors: {a: {delegates: [b]}}", `there is no executor "b"`},
		{"c.yaml", "executors: {a/b: {}}", "must start with a letter or digit"},
		{"c.yaml", "executors: {a: {plugin: ./a, sha256: abc}}", "64 hexadecimal digits"},
		{"c.yaml", "executors: {a: {settings: {x: .inf}}}", "executors.a.settings.x"},
		{"c.yaml", "credentials: {a: {secret: x}, b: {secret: x}}", "credentials.b: has the same secret as credentials.a"},
		{"c.yaml", "credentials: {a: {secret: x, secret_env: X}}", "exactly one of"},
		{"c.yaml", "credentials: {a: {secret_env: UNSET}}", "UNSET is not set"},
		{"c.yaml", "credentials: {a: {secret_file: none}}", "no such file"},
		{"c.yaml", "listen: a\nlisten: b", "already defined"},
		{"c.yaml", "token: a\n---\ntoken: b", "more than one"},
		{"c.yaml", " \n", "the file is empty"},
		{"c.yaml", strings.Repeat("#", 2<<20), "larger than 1 MiB"},
		{"c.toml", "[executors.acme.agent]\nmodel = 'm'", `[executors."acme.agent"]`},
		{"c.toml", "\nlisten = ", "line 2"},
		{"c.json", "{\n\n,}", "line 3"},
		{"c.yaml", "log:\n\tlevel: warn", "not tabs"},
		{"c.toml", "token =\u00a0'x'", "no-break spaces"},
		{"c.ini", "x", "must end in"},
	} {
		file := h.write(t, c.name, c.text)
		_, err := config.Load(h.sources(file))
		mentions(t, err, file+": ", c.want)
	}
	for variable, want := range map[string]string{
		"PILLION_LISTN=x":                           "did you mean PILLION_LISTEN?",
		"PILLION_LOG_LEVEL=x":                       "did you mean PILLION_LOG__LEVEL?",
		"PILLION_LOG__LEVL=x":                       `did you mean "level"?`,
		"PILLION_DRAIN_TIMEOUT=5":                   "is no duration",
		"PILLION_EXECUTORS__ACME__MODEL=m":          "there is no such executor",
		"PILLION_EXECUTORS__ACME_AGENT__SANDBOX=no": "is not one of",
	} {
		_, err := config.Load(h.sources("", variable))
		name, _, _ := strings.Cut(variable, "=")
		mentions(t, err, name+": ", want)
	}

	h.write(t, ".config/pillion/config.yaml", "{}")
	h.write(t, ".config/pillion/config.toml", "#")
	_, err := config.Load(h.sources(""))
	mentions(t, err, "config.toml and", "keep one")
}

func TestSecrets(t *testing.T) {
	h := newHome(t)
	secret := h.write(t, "secret", "\ufefffrom-file\r\n")
	file := h.write(t, "c.yaml", "credentials: {a: {secret_file: secret}, b: {secret_env: PILLION_TOKEN2, principal: a}}")
	c := load(t, h.sources(file, "PILLION_TOKEN2=from-variable", "PILLION_TOKEN=default"))
	same(t, "the secrets", []string{c.Token, c.Credentials["a"].Secret, c.Credentials["a"].Principal, c.Credentials["b"].Secret},
		[]string{"default", "from-file", "a", "from-variable"})
	same(t, "SecretEnv", c.SecretEnv, []string{"PILLION_TOKEN", "PILLION_TOKEN2"})
	for _, path := range []string{secret, file, h.path("executors.d")} {
		if !slices.Contains(c.Private, path) {
			t.Errorf("%s is not among the private paths %q", path, c.Private)
		}
	}
}

func TestResolveLeavesItsReceiverAlone(t *testing.T) {
	c := config.Config{Executors: map[string]config.Executor{"a": {Env: map[string]string{"X": "~/x"}}}}
	_, err := c.Resolve()
	rig.Check(t, err)
	same(t, "the receiver", c, config.Config{Executors: map[string]config.Executor{"a": {Env: map[string]string{"X": "~/x"}}}})
}

func TestCheckListener(t *testing.T) {
	open := &net.TCPAddr{IP: net.IPv6unspecified, Port: 1}
	mentions(t, config.Config{}.CheckListener(open), "in the clear")
	rig.Check(t, config.Config{TLS: config.TLS{ByProxy: true}}.CheckListener(open))
	rig.Check(t, config.Config{}.CheckListener(&net.TCPAddr{IP: net.IPv6loopback}))
	rig.Check(t, config.Config{}.CheckListener(&net.UnixAddr{Net: "unix", Name: "x"}))
}

func TestCheckSettings(t *testing.T) {
	schema := json.RawMessage(`{"type": "object", "required": ["path"], "properties": {
		"path": {"type": "string"}, "retry": {"type": "object", "properties": {"times": {"type": "integer"}}},
		"headers": {"type": "object", "additionalProperties": {"type": "string"}}}}`)
	h := newHome(t)
	check := func(settings string, schema json.RawMessage, env ...string) error {
		file := h.write(t, "c.yaml", "executors: {a: {settings: "+settings+"}}")
		return load(t, h.sources(file, env...)).Executors["a"].CheckSettings("a", schema)
	}
	in := h.path("c.yaml") + ": executors.a.settings"
	rig.Check(t, check("{path: x, headers: {Any: x}}", schema, "PILLION_EXECUTORS__A__SETTINGS__RETRY__TIMES=3"))
	rig.Check(t, check("{}", nil))
	mentions(t, check("{x: 1}", nil), in+".x: unknown key")
	mentions(t, check("{}", schema), in+": ", "path")
	mentions(t, check("{pth: x}", schema), in+`.pth: unknown key; did you mean "path"?`)
	mentions(t, check("{path: x, retry: {time: 1}}", schema), in+`.retry.time: unknown key; did you mean "times"?`)
	mentions(t, check("{path: x, retry: {times: x}}", schema), in+".retry.times: ", "integer")
	mentions(t, check("{path: x}", schema, "PILLION_EXECUTORS__A__SETTINGS__RETRY=3"), "PILLION_EXECUTORS__A__SETTINGS__RETRY: executors.a.settings.retry: ")
}

func TestEveryKeyIsDocumented(t *testing.T) {
	manual := rig.ReadFile(t, rig.Root(t, "docs", "configuration.md"))
	var walk func(reflect.Type)
	walk = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Map, reflect.Slice:
			walk(of.Elem())
		case reflect.Struct:
			for field := range of.Fields() {
				key := field.Tag.Get("koanf")
				if key == "-" {
					continue
				}
				if !slices.ContainsFunc([]string{"`" + key + "`", "`" + key + ".", "." + key + "`", "." + key + "."}, func(s string) bool { return strings.Contains(manual, s) }) {
					t.Errorf("docs/configuration.md does not have the key %s of %s", key, of.Name())
				}
				walk(field.Type)
			}
		}
	}
	walk(reflect.TypeFor[config.Config]())
}

func TestTextThatLooksLikeANumberStaysAsWritten(t *testing.T) {
	h := newHome(t)
	c := load(t, h.sources(h.write(t, "c.yaml", `
token: 123456789012345678901234567890
limits: {body_bytes: 1_000}
executors:
  a:
    model: 4.10
    models: [{id: 5.0, efforts: 01}]
    env: {UMASK: 022, SINCE: 2020-01-02, DEBUG: True, PORT: 80}
    settings: {ratio: 1.50}
`)))
	e := c.Executors["a"]
	same(t, "the texts", []string{c.Token, e.Model, e.Models[0].ID, e.Models[0].Efforts[0]}, []string{"123456789012345678901234567890", "4.10", "5.0", "01"})
	same(t, "env", e.Env, map[string]string{"UMASK": "022", "SINCE": "2020-01-02", "DEBUG": "True", "PORT": "80"})
	same(t, "the numbers", []any{c.Limits.BodyBytes, string(e.Settings)}, []any{int64(1000), `{"ratio":1.5}`})
}
