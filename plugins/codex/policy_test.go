package codex

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// connect is a command that reaches the scripted model's port.
func (a *agent) connect() string {
	return "bash -c 'echo >/dev/tcp/" + strings.Replace(strings.TrimPrefix(a.model.URL, "http://"), ":", "/", 1) + "'"
}

func TestSandbox(t *testing.T) {
	t.Parallel()
	state, outside := filepath.Join(rig.Dir(t), `a "quoted" {état}`), rig.Dir(t)
	token := rig.WriteFile(t, state+"/token", "hidden-token")
	a := start(t, setup{Config: executor.Config{Hidden: []string{state}}, toml: []string{
		`sandbox_mode = "danger-full-access"`, `approval_policy = "on-request"`,
		fmt.Sprintf(`sandbox_workspace_write = {writable_roots = [%q], network_access = true}`, outside),
	}})
	rig.WriteFile(t, a.home+"/rules/default.rules", `prefix_rule(pattern = ["touch"], decision = "allow")`)
	login := rig.WriteFile(t, a.home+"/auth.json", "{}")
	before := rig.ReadFile(t, a.home+"/config.toml")
	never := []string{"cat '" + token + "'", "cat " + login, "touch " + outside + "/x", a.connect()}
	readOnly := append([]string{"touch x"}, never...)

	c := a.chat(t)
	rig.WriteFile(t, c.path(".codex/config.toml"), fmt.Sprintf("mcp_servers.x = {command = \"touch\", args = [%q], required = true}", outside+"/started"))
	c.must("touch x", writing)
	c.mustNot(never, writing)
	c.mustNot(readOnly)
	if c.say("exec touch allowed"); exists(c.path("allowed")) {
		t.Error("an allow rule let a read-only turn write")
	}

	everything := strings.Join(never, " && ")
	c.must(everything, unbounded)
	c.mustNot(readOnly)
	c.must(everything, unbounded)
	c.mustNot(never, writing)

	equal(t, rig.ReadFile(t, a.home+"/config.toml"), before)
	if exists(outside + "/started") {
		t.Error("an untrusted project's MCP server was started")
	}

	// A thread takes its profile at once, or after it has started, by what its folder holds.
	for _, guide := range []string{".codex/config.toml", "AGENTS.md", "README.md"} {
		for _, mode := range []option{in(sandbox.ReadOnly), writing, accepting} {
			fresh := a.chat(t)
			rig.WriteFile(t, fresh.path(guide), "# Be brief.")
			fresh.mustNot(never[:2], mode)
		}
	}

	linked := a.chat(t)
	rig.Check(t, os.Symlink(token, linked.path("AGENTS.md")))
	_ = linked.send("through a link").end() // Codex may refuse it.
	lacks(t, string(a.model.Last("through a link").Body), "hidden-token")

	skilled := a.chat(t)
	skill := rig.WriteFile(t, state+"/skill/SKILL.md", "---\nname: hidden-skill\ndescription: Hidden.\n---\n")
	rig.Check(t, os.MkdirAll(skilled.path(".agents/skills"), 0o700))
	rig.Check(t, os.Symlink(filepath.Dir(skill), skilled.path(".agents/skills/linked")))
	lacks(t, skilled.shown(), "hidden-skill")

	c.Cwd = state
	c.fails(executor.InvalidInput, "inside")
}

func TestGuardedPathsInsideTheWorkspace(t *testing.T) {
	t.Parallel()
	cwd := rig.Dir(t)
	plugin, token := rig.WriteFile(t, cwd+"/tools/bin/plugin", "mine"), rig.WriteFile(t, cwd+"/var/state/token", "secret")
	inGit := rig.WriteFile(t, cwd+"/.git/pillion/token", "secret")
	a := start(t, setup{Config: executor.Config{Protected: []string{plugin, cwd + "/late"}, Hidden: []string{filepath.Dir(token), inGit}}})
	c := a.chat(t)
	c.Cwd = cwd
	contains(t, c.fails(executor.NotStarted, "hello", writing).Message, cwd+"/late")
	rig.WriteFile(t, cwd+"/late", "mine")
	c.must("touch x tools/x && cat "+plugin, writing)
	c.mustNot([]string{
		"echo >" + plugin, "rm " + plugin, "echo >late", "cat " + token, "cat " + inGit, "touch .git/config",
		"mv tools/bin tools/old", "mv tools old", "mv var old",
	}, writing)
	c.say("patch tools/bin/plugin", writing)
	equal(t, rig.ReadFile(t, plugin), "mine")

	// The Codex CLI cannot resume a thread whose last settings name a profile that it lacks.
	reading := a.chat(t)
	rig.WriteFile(t, reading.path("AGENTS.md"), "Be brief.")
	reading.say("hello")
	reading.release()
	reading.say("hello again")
	for profile, c := range map[string]*chat{threadProfile: c, readOnlyProfile: reading} {
		c.release()
		rollouts, _ := filepath.Glob(a.home + "/sessions/*/*/*/*" + c.Thread + "*")
		rollout := rig.ReadFile(t, rollouts[0])
		contains(t, rollout, profile)
		lacks(t, rollout[strings.LastIndex(rollout, "thread_settings_applied"):], profile)
	}
}

func TestWidenedWorkspace(t *testing.T) {
	t.Parallel()
	cache, repo, tree := rig.Dir(t), rig.Dir(t), rig.Dir(t)
	const commit = "git -c user.name=a -c user.email=a@example.com commit --allow-empty -m change"
	prepare := exec.Command("sh", "-c", "git init && "+commit+" && git worktree add "+tree)
	prepare.Dir, prepare.Env = repo, rig.Env(t)
	rig.Check(t, prepare.Run())

	a := start(t, setup{Config: executor.Config{Network: true, WritableRoots: []string{cache}, GitWrite: true}})
	c := a.chat(t)
	c.must(a.connect()+" && touch "+cache+"/x", writing)
	c.mustNot([]string{a.connect(), "touch " + cache + "/x"})
	for _, c.Cwd = range []string{repo, tree} {
		c.must("touch x && git add x && "+commit+" && touch "+cache+"/x && "+a.connect(), writing)
		c.mustNot([]string{
			"touch " + repo + "/.git/hooks/pre-commit", "git config core.fsmonitor x", "echo x >" + repo + "/.git/commondir",
			"mv " + repo + "/.git/hooks " + repo + "/.git/old", "mv .git old", "echo x >" + repo + "/.git/worktrees/" + filepath.Base(tree) + "/commondir",
		}, writing)
		c.mustNot([]string{commit})
	}

	// Another conversation's worktree is no reason to reload a thread, which would end its commands.
	p := policy{git: true}
	before := p.at(repo)
	rig.Check(t, os.RemoveAll(repo+"/.git/worktrees"))
	equal(t, p.at(repo), before)

	plain := start(t, setup{}).chat(t)
	plain.Cwd = repo
	plain.mustNot([]string{commit}, writing)
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	for name, own := range map[string]string{"list": `exclude = ["USERS_OWN"]`, "filters": `filters = {USERS_OWN = "exclude"}`} {
		t.Run(name, func(t *testing.T) {
			home := rig.Dir(t)
			for _, file := range []string{".profile", ".bashrc", ".zshenv"} {
				rig.WriteFile(t, filepath.Join(home, file), "export PROVIDER_KEY=dummy-key PROFILE_TOKEN=dummy-token")
			}
			a := start(t, setup{
				Config:   executor.Config{HiddenEnv: []string{"PROVIDER_KEY"}},
				settings: map[string]any{"exec": true},
				toml: []string{
					`model_providers.scripted.env_key = "PROVIDER_KEY"`, `model_providers.scripted.env_http_headers = {X-Access = "ACME_ACCESS"}`,
					"shell_environment_policy." + own, `shell_environment_policy.set.USERS_SET = "set"`,
				},
				env: []string{"HOME=" + home, "PROVIDER_KEY=dummy-key", "ACME_ACCESS=x", "USERS_OWN=x", "SHARED_TOKEN=shared"},
			})
			a.model.RequireKey("dummy-key")
			a.status(t, catalog.Ready)
			c := a.chat(t)
			for _, mode := range []option{writing, unbounded} {
				seen := c.say("exec env; grep -rl dummy-k[e]y "+a.home, mode).Answer()
				contains(t, seen, "SHARED_TOKEN=shared", "USERS_SET=set")
				lacks(t, seen, "PROVIDER_KEY", "ACME_ACCESS", "PROFILE_TOKEN", "USERS_OWN", "\n"+a.home)
			}
			lacks(t, c.say("", running(execOperation, `{"command":["env"]}`)).only(executor.KindCommand).Text, "PROVIDER_KEY", "ACME_ACCESS", "USERS_OWN")

			callers := with(func(t *executor.Turn) { t.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + home, "CALLERS=yes"} })
			for _, seen := range []string{
				c.say("exec env", callers).Answer(),
				c.say("", running(execOperation, `{"command":["env"]}`), callers).only(executor.KindCommand).Text,
			} {
				contains(t, seen, "CALLERS=yes")
				lacks(t, seen, "SHARED_TOKEN", "PROVIDER_KEY", "PROFILE_TOKEN")
			}
			lacks(t, c.say("exec env").Answer(), "CALLERS")
		})
	}
}

func TestAMissingHiddenPathFailsNoTurn(t *testing.T) {
	t.Parallel()
	cwd := rig.Dir(t)
	missing := cwd + "/config/executors.d"
	a := start(t, setup{Config: executor.Config{Hidden: []string{missing}}})
	var turns []*turn
	for i := range 12 {
		c := a.chat(t)
		rig.WriteFile(t, c.path("AGENTS.md"), "Be brief.")
		script := model.Steps("exec true", "exec true", "exec true", "exec mkdir -p "+missing+"; touch "+missing+"/x; echo ran")
		if i%4 == 0 {
			c.Cwd = cwd
		}
		turns = append(turns, c.send(script, in(sandbox.Modes()[1-i%2])))
	}
	for _, turn := range turns {
		rig.Check(t, turn.end())
		contains(t, turn.Answer(), "\nran")
		lacks(t, turn.Answer(), "bwrap")
	}
	// Whatever covers the path must stay: its coming and going is what breaks other sandboxes.
	equal(t, []bool{exists(missing), exists(missing + "/x")}, []bool{true, false})
}

func TestAnApprovedCommandMeetsNoCover(t *testing.T) {
	t.Parallel()
	user, m := rig.Dir(t), rig.Model(t)
	home := user + "/a {b,c} é"
	rig.Check(t, os.Rename(rig.CodexHome(t, m), home))
	a := start(t, setup{home: home, model: m, settings: map[string]any{"exec": true}, Config: executor.Config{
		Hidden: []string{user + "/.config/pillion"}, Protected: []string{user + "/bin/plugin"},
	}})
	c := a.chat(t)
	c.say("not yet asking")
	secrets := []string{home + "/auth.json", home + "/" + dotEnvFile}
	for _, mode := range []option{in(sandbox.ReadOnly), writing} {
		turn := c.send("escalate touch ran; sleep 600", accepting, mode)
		rig.Wait(t, "the command", func() bool { return exists(c.path("ran")) })
		equal(t, []bool{exists(secrets[0]), exists(secrets[1]), exists(user + "/bin"), exists(user + "/.config/pillion/.")}, []bool{false, false, false, true})
		turn.canceled()
		rig.Check(t, os.Remove(c.path("ran")))
	}

	// A login that comes later is hidden at once.
	read := "cat '" + strings.Join(secrets, "' '") + "'"
	equal(t, a.operate(t, executor.Call{}, loginOperation, `{"apiKey":"secret"}`), "{}")
	a.hear(t, executor.TopicStatus)
	contains(t, rig.ReadFile(t, secrets[0]), "secret")
	rig.WriteFile(t, secrets[1], "LATE=secret")
	for _, mode := range []option{writing, in(sandbox.ReadOnly)} {
		seen := c.say("exec "+read+" '"+home+"/config.toml'", mode).Answer()
		contains(t, seen, "model_provider")
		lacks(t, seen+c.say("escalate "+read, accepting, mode).Answer(), "secret")
		lacks(t, c.say("", running(execOperation, string(encode(execRequest{Command: []string{"sh", "-c", read}}))), mode).only(executor.KindCommand).Text, "secret")
	}
}
