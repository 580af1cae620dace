//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
)

func copyProgram(t *testing.T, from, to, tail string) {
	rig.Check(t, os.WriteFile(to+".new", []byte(rig.ReadFile(t, from)+tail), 0o700))
	rig.Check(t, os.Rename(to+".new", to))
}

// awaitStatus waits until the running host's status has that text, or no longer has it.
func (u user) awaitStatus(t *testing.T, text string, present bool) {
	t.Helper()
	rig.Wait(t, "a status with or without "+text, func() bool {
		return strings.Contains(string(u.Owner.Do(t, "GET", "/v1/status", nil).Body), text) == present
	})
}

func TestConfigCheck(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{})
	checked := u.ok(t, "config", "check")
	contains(t, checked, "is valid", u.ConfigFile, u.Workspace, rig.CodexID)
	lacks(t, checked+u.ok(t, "config", "check", "--json"), u.Token)

	for text, want := range map[string]string{
		"lisen: x": `lisen: unknown key; did you mean "listen"?`,
		"executors: {codex.app-server: {settings: {codex_pth: x}}}":    `executors.codex.app-server.settings.codex_pth: unknown key; did you mean "codex_path"?`,
		"executors: {codex.app-server: {settings: {rpc_timeout: 30}}}": `executors.codex.app-server.settings.rpc_timeout: type: 30 has type "integer", want "string"; its default is "30s"`,
		"executors: {codex: {}}": `executors.codex.plugin: there is no plugin "codex"`,
		"executors: {g: {plugin: " + rig.Build(t, "./cmd/pillion/testdata/gated") + ", settings: {proof: 1}}}": "executors.g.settings.proof: ",
	} {
		file := rig.WriteFile(t, filepath.Join(u.dir, "c.yaml"), text)
		u.begin(t, "config", "check", "c.yaml").exits(t, 1, file+": "+want)
		if !strings.Contains(text, "plugin:") { // a host serves its other executors all the same
			equal(t, u.begin(t, "serve", "--config", "c.yaml", "--listen=127.0.0.1:0").exits(t, 1, file+": "+want), "")
		}
	}
}

func TestPlugins(t *testing.T) {
	t.Parallel()
	u := served(t, rig.Options{NoCodex: true, Config: rig.Map{"executors": rig.Map{}}})
	built, path := rig.Build(t, "./examples/echo"), filepath.Join(u.dir, "my echo")
	copyProgram(t, built, path, "")
	contains(t, u.ok(t, "plugin", "install", "my echo"), "executors.d/echo.yaml")
	equal(t, u.ok(t, "run", "--executor", "echo", "at once"), "at once\n")
	u.ok(t, "plugin", "install", "my echo", "--id", "two")
	u.begin(t, "plugin", "install", built).exits(t, 2, "already runs", "--id")
	contains(t, u.ok(t, "plugin", "list"), "two", "installed", path, rig.CodexID)

	// A new build is refused until it is accepted, which keeps what the user has added.
	entry := filepath.Join(filepath.Dir(u.ConfigFile), "executors.d", "two.yaml")
	copyProgram(t, built, path, "changed")
	rig.WriteFile(t, entry, rig.ReadFile(t, entry)+"        display_name: Mine\n")
	u.awaitStatus(t, "has changed", true)
	u.begin(t, "run", "--executor", "two", "hi").exits(t, 1, "pillion plugin install '"+path+"' --id two")
	contains(t, u.ok(t, "plugin", "list"), "changed")
	u.ok(t, "plugin", "install", path, "--id", "two")
	contains(t, rig.ReadFile(t, entry), "Mine")
	equal(t, u.ok(t, "run", "--executor", "two", "accepted"), "accepted\n")

	// A broken file changes nothing, and the commands still find the host.
	rig.WriteFile(t, u.ConfigFile, "executors: [")
	u.awaitStatus(t, "configError", true)
	contains(t, u.ok(t, "status"), "was not taken", u.ConfigFile)
	equal(t, u.ok(t, "run", "--executor", "two", "still here"), "still here\n")
	u.Configure(t, rig.Map{"default_executor": "two"})
	u.awaitStatus(t, "configError", false)

	u.begin(t, "plugin", "remove", "two").exits(t, 1, "default_executor")
	u.begin(t, "plugin", "remove", "three").exits(t, 1, "no executor")
	u.ok(t, "plugin", "remove", "echo")
	lacks(t, u.ok(t, "status"), "echo")
	equal(t, exists(path), true)

	junk := rig.WriteFile(t, filepath.Join(u.dir, "junk"), "#!/bin/sh\nprintf 'junk\\033[2J\\n'\n")
	rig.Check(t, os.Chmod(junk, 0o700))
	refused := u.begin(t, "plugin", "install", "junk")
	refused.exits(t, 1, "was not installed")
	lacks(t, refused.err.String(), "\x1b")
	u.begin(t, "plugin", "install", path, "--id", "../x").exits(t, 2, "must start with")
	u.begin(t, "plugin", "check", "junk").exits(t, 1, "failed", "handshake")
	lacks(t, u.ok(t, "plugin", "check", path, "--prompt", "answer=hello"), "failed")
}

func TestLoginAndDoctor(t *testing.T) {
	t.Parallel()
	u := newUser(t, rig.Options{CodexSettings: []string{"model_providers.scripted.requires_openai_auth = true", `cli_auth_credentials_store = "file"`}})
	u.begin(t, "doctor").exits(t, 1, "not logged in", "Fix: run `pillion login`", "which this release was tested with", "read-only")
	u.with("PILLION_EXECUTORS__CODEX_APP_SERVER__SETTINGS__CODEX_PATH=/no/codex").begin(t, "doctor").exits(t, 1, "/no/codex", "Fix: ")
	u.with("PILLION_LISTEN=x").begin(t, "doctor", "--json").exits(t, 1, `"verdict": "failed"`, `"fix": "`)

	u.Start(t)
	u.Model.RequireKey("sk-dummy")
	u.begin(t, "run", "hi").exits(t, 1, "pillion login")
	u.begin(t, "login", "--param", "nope=1").exits(t, 2, "apiKey")
	contains(t, u.piping("sk-dummy\n").ok(t, "login", "--secret", "apiKey"), "is logged in")
	equal(t, u.ok(t, "run", "say in"), "in\n")
	lacks(t, u.ok(t, "doctor"), "failed", "warning")

	gated, proof := rig.Build(t, "./cmd/pillion/testdata/gated"), filepath.Join(u.dir, "proof")
	u.begin(t, "plugin", "install", gated).exits(t, 2, "proof", "--settings")
	u.ok(t, "plugin", "install", gated, "--settings", `{"proof": "`+proof+`"}`)
	u.begin(t, "login", "--executor", "gated").exits(t, 2, "--param region=")
	s := u.terminal(t, "login", "--executor", "gated")
	s.await(t, "Your answer (1-2):").press(t, "2\n")
	s.await(t, "Your answer:").press(t, "unseen\n")
	s.await(t, "Waiting")
	rig.WriteFile(t, proof, "")
	lacks(t, s.exits(t, 0, "Your code:", "west-un", "gated is logged in"), "unseen")
}
