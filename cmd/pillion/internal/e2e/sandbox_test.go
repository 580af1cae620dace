package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestCodexSandbox(t *testing.T) {
	t.Parallel()
	h := rig.NewHost(t, rig.Options{Codex: rig.Map{"max_sandbox": "danger-full-access"}})
	rig.WriteFile(t, filepath.Join(h.CodexHome, "rules", "default.rules"),
		`prefix_rule(pattern=["touch"], decision="allow")`+"\n"+`prefix_rule(pattern=["cat"], decision="allow")`+"\n")
	codexConfig := filepath.Join(h.CodexHome, "config.toml")
	before := rig.ReadFile(t, codexConfig)
	t.Cleanup(func() { wantSame(t, "Codex's config.toml", rig.ReadFile(t, codexConfig), before) })
	h.Start(t)
	c := h.Client(t)

	alongside(t, "each turn writes only where it may", func(t *testing.T) {
		dir, outside := subfolder(t, h), rig.Dir(t)
		first := c.Ask(t, model.Steps("exec touch default", "patch patched"), rig.Pick(rig.Map{"cwd": dir}))
		c.Ask(t, model.Steps("exec touch writable", "exec touch "+outside+"/outside"), rig.After(first), inSandbox("workspace-write", dir))
		c.Ask(t, "exec touch after-writable", rig.After(first))
		c.Ask(t, "exec touch "+outside+"/full", rig.After(first), inSandbox("danger-full-access", dir))
		c.Ask(t, "exec touch after-full", rig.After(first))
		wantSame(t, "the files in the project", runIn(t, dir, "ls", "-A"), "writable\n")
		wantSame(t, "the files outside", runIn(t, outside, "ls", "-A"), "full\n")
	})

	alongside(t, "a command does not outlive its turn", func(t *testing.T) {
		dir := subfolder(t, h)
		command := fmt.Sprintf("touch a; until [ -e go ]; do sleep 0.05; done; touch %s/b", dir)
		s := c.Stream(t, model.Steps(lingering(command), "gate leftover"), inSandbox("workspace-write", dir))
		rig.Wait(t, "the command", func() bool { return onDisk(dir + "/a") })
		reachGate(t, h, "leftover")()
		rig.WantState(t, s.Finish(t), a2a.TaskStateCompleted)
		wantStopped(t, h, dir)
		rig.WriteFile(t, filepath.Join(dir, "go"), "")
		c.Ask(t, "exec sleep 0.2", rig.After(s.Task))
		wantOnDisk(t, filepath.Join(dir, "b"), false)
	})

	alongside(t, "the host's state and configuration are hidden", func(t *testing.T) {
		dir := subfolder(t, h)
		peek := fmt.Sprintf("exec cat %s/host.json %s", h.StateDir, h.ConfigFile)
		first := c.Ask(t, "say hello")
		hidden := func(when string) {
			for _, mode := range []string{"read-only", "workspace-write"} {
				answer := when + ", under " + mode + ": " + rig.Answer(c.Ask(t, peek, rig.After(first), inSandbox(mode, dir)))
				wantWords(t, answer, "Permission denied")
				wantNoWords(t, answer, h.Owner.Token, "codex_path")
			}
		}
		hidden("at first")
		h.Post(t, "/v1/contexts/"+first.ContextID+"/release", nil, nil)
		hidden("after a resume")
		wantWords(t, rig.Answer(c.Ask(t, peek, rig.After(first), inSandbox("danger-full-access", dir))), h.Owner.Token)
		hidden("after full access")
	})

	alongside(t, "a link does not lead out of the workspace", func(t *testing.T) {
		link := filepath.Join(subfolder(t, h), "link")
		rig.Check(t, os.Symlink(rig.Dir(t), link))
		wantRefusal(t, c, rig.Message("say hello", inSandbox("workspace-write", link)), a2a.ErrInvalidParams, "cwd")
	})

	alongside(t, "an untrusted repository starts nothing", func(t *testing.T) {
		dir, marker := subfolder(t, h), filepath.Join(rig.Dir(t), "started")
		runIn(t, dir, "git", "init", "-q")
		rig.WriteFile(t, filepath.Join(dir, "AGENTS.md"), "Mind the gravel.")
		rig.WriteFile(t, filepath.Join(dir, ".codex", "config.toml"),
			fmt.Sprintf("[mcp_servers.planted]\ncommand = \"touch\"\nargs = [%q]\nrequired = true\n", marker))
		first := c.Ask(t, "exec touch in-a-repository", inSandbox("workspace-write", dir))
		h.Post(t, "/v1/contexts/"+first.ContextID+"/release", nil, nil)
		c.Ask(t, "exec true", rig.After(first), inSandbox("danger-full-access", dir))
		wantOnDisk(t, marker, false)
		wantWords(t, string(h.Model.Last("in-a-repository").Body), "Mind the gravel.")
	})
}

func TestCredentialsStayFromCommands(t *testing.T) {
	t.Parallel()
	const providerKey = "hush-provider"
	provider := []string{`model = "acme-large"`, `model_providers.scripted.env_key = "ACME_ACCESS"`}
	secrets := []string{"ACME_ACCESS=" + providerKey, "SHARED_TOKEN=for-commands", "FAVORITE_COLOR=teal"}
	for _, name := range []string{"OPENAI_API_KEY", "github_token", "Client_Secret", "DB_PASSWORD", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "MY_PASSWD", "GOOGLE_CREDENTIALS"} {
		secrets = append(secrets, name+"=hush-"+name)
	}
	h := rig.NewHost(t, rig.Options{
		Env: secrets, CodexSettings: provider,
		Codex: rig.Map{"max_sandbox": "danger-full-access", "pass_env": []string{"ACME_ACCESS"}, "command_env": []string{"SHARED_TOKEN"}},
	})
	unnamed := anotherCodex(t, h, nil, `model_providers.scripted.env_key = "ACME_ENTRY"`)
	unnamed["env"].(rig.Map)["ACME_ENTRY"] = providerKey
	missing := anotherCodex(t, h, nil)
	missing["settings"] = rig.Map{"codex_path": filepath.Join(rig.Dir(t), "codex")}
	h.Configure(t, rig.Map{"default_executor": rig.CodexID, "executors": rig.Map{
		"inheriting": anotherCodex(t, h, rig.Map{"inherit_environment_credentials": true}, provider[0], `model_providers.scripted.env_key = "PROVIDER_KEY"`),
		"keyless":    anotherCodex(t, h, nil, `model_providers.scripted.env_key = "UNSET_API_KEY"`),
		"unpassed":   anotherCodex(t, h, nil, `model_providers.scripted.env_key = "PROVIDER_KEY"`),
		"unnamed":    unnamed,
		"missing":    missing,
	}})
	h.Env = append(h.Env, "PROVIDER_KEY="+providerKey)
	h.Model.RequireKey(providerKey)
	h.Start(t)
	c := h.Client(t)

	for _, pick := range []rig.Map{{"sandbox": "read-only"}, {"sandbox": "danger-full-access"}, {"executor": "inheriting"}} {
		alongside(t, fmt.Sprint("env with ", pick), func(t *testing.T) {
			task := c.Ask(t, "exec env", rig.Pick(pick))
			env := rig.Answer(task)
			wantWords(t, env, "FAVORITE_COLOR=teal")
			wantNoWords(t, env, "hush-", h.Token, h.Owner.Token, "PILLION_", "PLUGIN_")
			wantSame(t, "command_env is seen", strings.Contains(env, "SHARED_TOKEN=for-commands"), pick["executor"] == nil)
		})
	}

	alongside(t, "the provider's own model works", func(t *testing.T) {
		wantSame(t, "the default model", untilListed(t, h.API, rig.CodexID, catalog.Ready).DefaultModel, "acme-large")
		c.Ask(t, "by its name", rig.Pick(rig.Map{"model": "acme-large"}))
		wantSame(t, "the model", h.Model.Last("by its name").Model, "acme-large")
	})

	alongside(t, "env with an unnamed provider key of a plain name", func(t *testing.T) {
		wantNoWords(t, rig.Answer(c.Ask(t, "exec env", onExecutor("unnamed"))), "hush-")
	})

	for id, variable := range map[string]string{"keyless": "UNSET_API_KEY", "unpassed": "PROVIDER_KEY"} {
		alongside(t, "the catalog names the key of "+id, func(t *testing.T) {
			entry := untilListed(t, h.API, id, catalog.AuthRequired)
			wantWords(t, entry.Reason+" "+entry.Remedy, variable, "pass_env")
			wantFailure(t, c.Send(t, "say hello", onExecutor(id)), "auth_required", variable)
		})
	}

	alongside(t, "Codex is missing", func(t *testing.T) {
		entry := untilListed(t, h.API, "missing", catalog.Unavailable)
		wantWords(t, entry.Reason, "codex_path")
		wantWords(t, entry.Remedy, "install")
		wantFailure(t, c.Send(t, "say hello", onExecutor("missing")), "executor_unavailable", entry.Reason)
	})
}
