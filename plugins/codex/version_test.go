package codex

import (
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestTheOldestCodex(t *testing.T) {
	t.Parallel()
	oldest := manifest.Get().Oldest
	codex := rig.CodexVersion(t, oldest)
	sandboxed := start(t, setup{codex: codex})
	contains(t, sandboxed.status(t, catalog.Unavailable).Reason, oldest, manifest.Get().OldestSandboxed)
	sandboxed.chat(t).fails(executor.Unsupported, "hello")
	sandboxed.chat(t).fails(executor.Unsupported, "hello", writing)
	equal(t, len(sandboxed.model.Requests("hello")), 0)

	a := start(t, setup{
		codex: codex, env: []string{"PROVIDER_KEY=dummy-key"},
		Config: executor.Config{Sandbox: sandbox.FullAccess, HiddenEnv: []string{"PROVIDER_KEY"}},
	})
	before := rig.ReadFile(t, a.home+"/config.toml")
	status := a.status(t, catalog.Ready)
	equal(t, []any{status.Version, status.Sandboxes}, []any{oldest, []sandbox.Mode{sandbox.FullAccess}})
	c := a.chat(t)
	c.say(background("sleep 600"), unbounded)
	equal(t, a.sleepers(t), 0)
	c.release()
	turn := c.send("hang", unbounded)
	turn.await(executor.KindAnswer, "hanging")
	turn.canceled()
	contains(t, c.say("hello", unbounded).Answer(), "users=3")
	lacks(t, string(a.model.Last("hello").Body), `"spawn_agent"`, `"create_goal"`)
	c.must(`test -z "$PROVIDER_KEY"`, unbounded)
	c.fails(executor.AuthRequired, "status 401", unbounded)
	equal(t, rig.ReadFile(t, a.home+"/config.toml"), before)
}

func TestWhatEachVersionIsOffered(t *testing.T) {
	t.Parallel()
	m, all, unsandboxed := manifest.Get(), sandbox.Modes(), []sandbox.Mode{sandbox.FullAccess}
	for version, want := range map[string][]sandbox.Mode{
		"0.99.0": nil, m.Oldest: unsandboxed, m.OldestSandboxed + "-alpha.1": unsandboxed, m.OldestSandboxed: all, "1.0.0": all, "0.0.0": all,
	} {
		status, err := start(t, setup{codex: self(t), env: []string{"FAKE_VERSION=" + version}}).Check(t.Context())
		rig.Check(t, err)
		equal(t, []any{version, len(status.Sandboxes), status.Remedy == updateCodex}, []any{version, len(want), len(want) < len(all)})
	}
}
