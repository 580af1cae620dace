package codex

import (
	"os"
	"slices"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestContract(t *testing.T) {
	t.Parallel()
	home := rig.CodexHome(t, rig.Model(t))
	executortest.Report(t, executortest.CheckProgram(t.Context(), plugin(t, home, validated(t, rig.Codex(t))), executortest.Options{
		Config: executor.Config{Settings: encode(map[string]string{"codex_path": rig.Codex(t)})},
		Prompts: executortest.Prompts{
			Long: "hang", Ask: "escalate true", Structured: `say {"ok":true}`, Tool: "call check_tool {}", Env: "exec echo $CHECK_VALUE",
		},
	}))
}

func TestACustomProvider(t *testing.T) {
	t.Parallel()
	a := start(t, setup{Config: executor.Config{Model: "configured"}, toml: []string{
		`model = "own"`, `model_reasoning_effort = "high"`, `model_providers.scripted.env_key = "PROVIDER_KEY"`,
	}})
	status := a.status(t, catalog.AuthRequired)
	contains(t, status.Remedy, "PROVIDER_KEY", "pass_env")
	offer := catalog.Executor{Models: status.Models, DefaultModel: status.DefaultModel, PreferredEffort: status.PreferredEffort}
	for _, id := range []string{"own", "configured"} {
		picked, err := offer.Resolve(catalog.Request{Model: catalog.Pick(id)}, catalog.Selection{})
		equal(t, []any{picked.Effort, err}, []any{"high", nil})
	}
	equal(t, []any{status.DefaultModel, slices.ContainsFunc(status.Models, func(m catalog.Model) bool { return m.Hidden })}, []any{"own", true})

	rig.WriteFile(t, a.home+"/.env", "# mine\nexport PROVIDER_KEY = dummy-key\r\n")
	a.status(t, catalog.Ready)
	answer := a.chat(t).say("exec env; cat "+a.home+"/.env", with(func(t *executor.Turn) { t.Model = "own" })).Answer()
	lacks(t, answer, "dummy-key")
	equal(t, a.model.Last("exec env").Model, "own")
}

func TestRecovery(t *testing.T) {
	t.Parallel()
	path := rig.Dir(t) + "/codex"
	a := start(t, setup{settings: map[string]any{"codex_path": path}, toml: []string{"model_providers.scripted.requires_openai_auth = true"}})
	status := a.status(t, catalog.Unavailable)
	contains(t, status.Reason+status.Remedy, path, "npm install")
	a.chat(t).fails(executor.Unavailable, "hello")

	rig.Check(t, os.WriteFile(path, []byte("#!/bin/sh\nexit 7"), 0o700))
	contains(t, a.status(t, catalog.Unavailable).Reason, "exit status 7")

	good := rig.ReadFile(t, a.home+"/config.toml")
	rig.WriteFile(t, a.home+"/config.toml", good+"\nbroken = ")
	rig.Check(t, os.Remove(path))
	rig.Check(t, os.Symlink(rig.Codex(t), path))
	contains(t, a.status(t, catalog.Unavailable).Reason, a.home+"/config.toml")

	rig.WriteFile(t, a.home+"/config.toml", good)
	contains(t, a.status(t, catalog.AuthRequired).Remedy, "login")

	rig.WriteFile(t, a.home+"/auth.json", `{"OPENAI_API_KEY": "from-a-terminal"}`)
	a.status(t, catalog.Ready)
	a.model.RequireKey("from-a-terminal")
	c := a.chat(t)
	c.say("hello")

	var anywhere executor.Call
	equal(t, a.operate(t, anywhere, "logout", "{}"), "{}")
	a.hear(t, executor.TopicStatus)
	a.status(t, catalog.AuthRequired)

	contains(t, a.operate(t, anywhere, loginOperation, `{"method":"api_key"}`), "invalid_input")
	equal(t, a.operate(t, anywhere, loginOperation, `{"apiKey":"from-an-app"}`), "{}")
	a.hear(t, executor.TopicStatus)
	a.status(t, catalog.Ready)
	a.model.RequireKey("from-an-app")
	contains(t, c.say("again").Answer(), "users=2")
}

func TestAPathThatCodexCannotHide(t *testing.T) {
	t.Parallel()
	a := start(t, setup{Config: executor.Config{Hidden: []string{rig.Dir(t) + "/[state]"}}})
	contains(t, a.status(t, catalog.Unavailable).Reason, "[state]")
}

func TestASystemWithNoSandbox(t *testing.T) {
	t.Parallel()
	bin := rig.Dir(t)
	rig.Check(t, os.WriteFile(bin+"/bwrap", []byte(`#!/bin/sh
[ "$1" = --help ] && echo --argv0 --perms --as-pid-1 --ro-bind-fd && exit
echo "bwrap: No permissions to create a new namespace" >&2; exit 1`), 0o700))
	a := start(t, setup{env: []string{"PATH=" + bin + ":/usr/bin:/bin"}})
	a.status(t, catalog.Ready)
	for range 2 {
		contains(t, a.status(t, catalog.Unavailable).Reason, "No permissions")
	}
}

func TestTheDeathOfCodex(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	c := a.chat(t)
	turn := c.send("hang")
	turn.await(executor.KindAnswer, "hanging")
	all, err := a.Tree().Processes(t.Context())
	rig.Check(t, err)
	codex, err := os.FindProcess(all[slices.IndexFunc(all, func(p sandbox.Process) bool { return p.Name == "codex" })].PID)
	rig.Check(t, err)
	rig.Check(t, codex.Kill())
	equal(t, executor.AsError(turn.end()).Code, executor.OutcomeUnknown)
	rig.Receive(t, "the end of the plugin", a.Done())

	c.agent = start(t, setup{home: a.home, model: a.model})
	contains(t, c.say("again").Answer(), "users=2")
}
