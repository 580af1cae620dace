package codex

import (
	"encoding/json"
	"net"
	"os/exec"
	"testing"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestExtensions(t *testing.T) {
	t.Parallel()
	m := rig.Model(t) // It is also the proxy, so that Codex fetches no marketplace.
	a := start(t, setup{
		model: m, env: []string{"HTTPS_PROXY=" + m.URL, "https_proxy=" + m.URL},
		toml: []string{"features.plugins = true", `plugins."kit@local".enabled = true`},
	})
	c := a.chat(t)
	here := executor.Call{Conversation: executor.Conversation{Cwd: c.Cwd}}
	naming := func(r reference) option {
		return with(func(t *executor.Turn) { t.Input = append(t.Input, executor.Part{Data: encode(r)}) })
	}

	skill := rig.WriteFile(t, a.home+"/skills/ride/SKILL.md", "---\nname: ride\ndescription: Rides.\n---\nLean into the bend.")
	contains(t, a.operate(t, here, "skills.list", "{}"), string(encode(extension{reference: reference{"skill", "ride", skill}, Description: "Rides.", Enabled: true})))
	c.say("with a skill", naming(reference{"skill", "ride", skill}))
	contains(t, string(a.model.Last("with a skill").Body), "Lean into the bend.")
	c.fails(executor.InvalidInput, "unlisted", naming(reference{"skill", "ride", a.home + "/config.toml"}))
	c.fails(executor.InvalidInput, "unlisted", naming(reference{"mention", "x", "app://x"}))
	rig.WriteFile(t, skill, "---\nname: ride\ndescription: Rides on.\n---\n")
	a.hear(t, "skills")

	const manifest = `{"name":"kit","description":"A kit."}`
	rig.WriteFile(t, c.path(".agents/plugins/marketplace.json"), `{"name":"local","plugins":[{"name":"kit","source":{"source":"local","path":"./kit"}}]}`)
	rig.WriteFile(t, c.path("kit/.codex-plugin/plugin.json"), manifest)
	rig.WriteFile(t, a.home+"/plugins/cache/local/kit/local/.codex-plugin/plugin.json", manifest)
	contains(t, a.operate(t, here, "plugins.list", "{}"), `"path":"plugin://kit@local"`)
	contains(t, a.operate(t, here, "plugins.read", `{"path":"plugin://kit@local"}`), "A kit.")
	contains(t, a.operate(t, here, "plugins.read", `{"path":"/etc"}`), "invalid_input")
	c.say("with a plugin", naming(reference{"mention", "kit", "plugin://kit@local"}))

	equal(t, a.operate(t, here, "apps.list", "{}"), `{"items":[]}`)
	contains(t, a.operate(t, here, "rate_limits.read", "{}"), "auth_required")
}

func TestABrowserLoginCanBeCanceled(t *testing.T) {
	t.Parallel()
	a := start(t, setup{toml: []string{"model_providers.scripted.requires_openai_auth = true"}})
	// Codex would cancel whatever login holds its port.
	rig.Wait(t, "the port of Codex's login to be free", func() bool {
		listener, err := net.Listen("tcp", "127.0.0.1:1455")
		return err == nil && listener.Close() == nil
	})
	var step loginStep
	rig.Check(t, json.Unmarshal([]byte(a.operate(t, executor.Call{}, loginOperation, "{}")), &step))
	contains(t, step.URL, "https://")
	a.status(t, catalog.AuthRequired)
	a.status(t, catalog.AuthRequired) // It would replace a Codex with no login in progress.
	equal(t, a.operate(t, executor.Call{}, "login.cancel", string(encode(loginRef{step.LoginID}))), "{}")
	a.hear(t, executor.TopicStatus)
	contains(t, a.status(t, catalog.AuthRequired).Reason, "not logged in: ")
}

func TestReviewAndCompact(t *testing.T) {
	t.Parallel()
	secret := rig.WriteFile(t, rig.Dir(t)+"/token", "hidden-token")
	a := start(t, setup{Config: executor.Config{Hidden: []string{secret}}})
	c := a.chat(t)
	prepare := exec.Command("sh", "-c", "git init -b main && git -c user.name=a -c user.email=a@example.com commit --allow-empty -m one")
	prepare.Dir, prepare.Env = c.Cwd, rig.Env(t)
	rig.Check(t, prepare.Run())
	review := func(target reviewTarget) option {
		return running(reviewOperation, string(encode(reviewRequest{target})))
	}

	c.fails(executor.InvalidInput, "", running(compactOperation, "{}"))
	c.fails(executor.InvalidInput, "", review(reviewTarget{Type: "commit"}))
	for want, target := range map[string]reviewTarget{
		"untracked": {Type: "uncommittedChanges"}, "main": {Type: "baseBranch", Branch: "main"}, "abc123": {Type: "commit", SHA: "abc123"},
	} {
		contains(t, c.say("", review(target)).only(executor.KindAnswer).Text, want)
	}

	c.say("widen", unbounded)
	answer := c.say("", review(reviewTarget{Type: "custom", Instructions: "exec touch x; cat " + secret})).Answer()
	contains(t, answer, "Read-only", "denied")

	for _, stop := range []func(*turn){(*turn).canceled, func(turn *turn) { a.model.Gate("end").Open(); rig.Check(t, turn.end()) }} {
		turn := c.send("", review(reviewTarget{Type: "custom", Instructions: background("sleep 600") + " ~~ gate end"}))
		turn.await(executor.KindCommand, "")
		stop(turn)
		equal(t, a.sleepers(t), 0)
	}

	equal(t, c.say("", running(compactOperation, "{}")).only(executor.KindToolCall).Detail, executor.ToolCall{Tool: "compact"})
	c.say("afterwards")
	lacks(t, string(a.model.Last("afterwards").Body), "echo: widen")
}

func TestExec(t *testing.T) {
	t.Parallel()
	command := func(script, more string) option {
		return running(execOperation, `{"command":`+string(encode([]string{"sh", "-c", script}))+more+"}")
	}
	off := start(t, setup{})
	lacks(t, string(encode(off.status(t, catalog.Ready).Operations)), `"exec.`)
	off.chat(t).fails(executor.Unsupported, "", command("true", ""))

	secret := rig.WriteFile(t, rig.Dir(t)+"/token", "hidden-token")
	a := start(t, setup{settings: map[string]any{"exec": true}, Config: executor.Config{Hidden: []string{secret}}})
	c := a.chat(t)
	output := func(options ...option) string { return c.say("", options...).only(executor.KindCommand).Text }
	probe := command("cat "+secret+"; touch x && echo wrote", "")
	lacks(t, output(probe), "hidden-token", "wrote")
	lacks(t, output(probe, writing), "hidden-token")
	equal(t, exists(c.path("x")), true)
	contains(t, output(probe, unbounded), "hidden-token")
	equal(t, output(command(`printf '\350\252'; sleep 0.1; printf '\236'`, "")), "語")
	equal(t, len(output(command("head -c 1500000 /dev/zero | tr '\\0' x", ""))), 1500000)
	equal(t, c.say("", command("sleep 600", `,"timeoutMs":50`)).only(executor.KindCommand).Detail.(executor.Command).ExitCode, 124)

	turn := c.send("", command("echo ready; read word; stty size; echo got-$word; sleep 600", `,"tty":true`))
	task := executor.Call{Turn: turn.sent.ID}
	turn.await(executor.KindCommand, "ready")
	equal(t, a.operate(t, task, "exec.resize", `{"rows":11,"cols":22}`), "{}")
	equal(t, a.operate(t, task, "exec.write", `{"text":"it\n"}`), "{}")
	turn.await(executor.KindCommand, "11 22\r\ngot-it")
	equal(t, a.operate(t, task, "exec.terminate", "{}"), "{}")
	rig.Check(t, turn.end())
	equal(t, a.sleepers(t), 0)
	contains(t, a.operate(t, task, "exec.write", `{"close":true}`), "turn_ended")

	for _, mode := range []option{writing, unbounded} {
		turn = c.send("", command("sleep 600; :", ""), mode)
		turn.await(executor.KindCommand, "")
		turn.canceled()
		c.say("", command("sleep 600 >/dev/null 2>&1 &", ""), mode)
		rig.Wait(t, "the end of the commands", func() bool { return a.sleepers(t) == 0 })
	}
}
