package acp

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// Real agents take seconds to start, so the subtests of each share a conversation, in order.

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestContract(t *testing.T) {
	t.Parallel()
	process, config := setup{agent: rig.Gemini(t, rig.Model(t)), config: executor.Config{Sandbox: sandbox.WorkspaceWrite}}.complete(t)
	results := executortest.CheckProgram(t.Context(), process, executortest.Options{
		Config: config, Timeout: 2 * rig.Patience,
		Prompts: executortest.Prompts{Long: "hang", Ask: "exec touch asked", Env: "exec printenv CHECK_VALUE"},
	})
	for _, r := range results {
		// The scripted model cannot repeat instructions; converse looks at its requests instead.
		if r.Verdict != executortest.Passed && r.Name != "instructions" {
			t.Error(r)
		}
	}
}

func TestOpenCode(t *testing.T) {
	t.Parallel()
	m := rig.Model(t)
	agent := rig.OpenCode(t, m, "allow")
	agent.Env[permissionEnv] = `{"bash":{"mkdir *":"deny"}}`
	h := launch(t, setup{agent: agent})

	t.Run("catalog", func(t *testing.T) {
		status := h.status(t)
		equal(t, status.Readiness, catalog.Ready)
		equal(t, status.DisplayName, "OpenCode")
		equal(t, status.Sandboxes, sandbox.Modes())
		equal(t, status.Capabilities, catalog.Capabilities{Approvals: true, Resume: true, Fork: true, Threads: true, Instructions: true, Env: true, FixedCwd: true, LooseSandbox: true})
		equal(t, status.DefaultModel, "scripted/plain")
		efforts := map[string][]string{}
		for _, model := range status.Models {
			efforts[model.ID] = nil
			for _, e := range model.Efforts {
				efforts[model.ID] = append(efforts[model.ID], e.ID)
			}
		}
		equal(t, efforts, map[string][]string{"scripted/plain": nil, "scripted/deep": {"low", "medium", "high", "default"}})
	})

	c := h.chat(sandbox.WorkspaceWrite)
	c.Model = "scripted/plain"
	converse(t, m, c)

	t.Run("what is asked", func(t *testing.T) {
		c.answer(executor.Accept)
		r := c.say(t, model.Steps("exec mkdir denied", `call bash {"command":"pwd","workdir":"..","description":"d"}`,
			`call task {"description":"d","prompt":"exec touch by-a-sub-agent","subagent_type":"general"}`, "say done"))
		equal(t, exists(filepath.Join(h.workspace, "denied")), false)
		if asked := r.Requests(); len(asked) != 1 || asked[0].Command != "pwd" || asked[0].Cwd == h.workspace {
			t.Errorf("it asked %+v", asked)
		}
		equal(t, r.Of(executor.KindCommand)[1].Detail.(executor.Command).Cwd, filepath.Dir(h.workspace))
	})
	t.Run("plans and edits", func(t *testing.T) {
		c.answer(executor.Accept)
		r := c.say(t, model.Steps(
			`call todowrite {"todos":[{"content":"edit","status":"in_progress","priority":"high"}]}`,
			`call edit {"filePath":"new.txt","oldString":"patched","newString":"edited"}`,
			`call read {"filePath":"new.txt"}`, "exec exit 3", "say done"))
		equal(t, r.outline(), "plan:completed file_change:completed tool_call:completed command:failed answer:completed")
		equal[executor.Detail](t, r.only(t, executor.KindPlan).Detail, executor.Plan{Steps: []executor.Step{{Text: "edit", Status: "in_progress"}}})
		change := r.only(t, executor.KindFileChange).Detail.(executor.FileChange).Changes[0]
		contains(t, change.Action+change.Diff, "update--- ", "\n-patched\n+edited\n")
		equal(t, r.only(t, executor.KindToolCall).Detail.(executor.ToolCall).Tool, "read")
		equal(t, r.only(t, executor.KindCommand).Detail.(executor.Command).ExitCode, new(3))
	})
	t.Run("provider errors", func(t *testing.T) {
		c.begin(t, "status 400").fails(t, executor.ModelError, "scripted failure")
		c.begin(t, "fail context_length_exceeded").fails(t, executor.ContextFull, "scripted failure")
	})
	t.Run("resume", func(t *testing.T) {
		c.Model, c.Effort = "scripted/deep", "high"
		resume(t, m, c, "model=deep effort=high")
		c.Effort = "low"
		contains(t, c.say(t, "again").Answer(), "model=deep effort=low")
	})
	fork := h.chat(sandbox.ReadOnly)
	t.Run("fork", func(t *testing.T) {
		var err error
		fork.Conversation.Thread, err = h.Fork(t.Context(), c.Conversation)
		rig.Check(t, err)
		fork.say(t, "forked")
		contains(t, strings.Join(m.Last("forked").Users, ","), "remember me,resumed,again,forked")
	})
	t.Run("threads, with none left by the probe", func(t *testing.T) {
		page, err := h.Threads(t.Context(), executor.ThreadQuery{Limit: 10})
		rig.Check(t, err)
		var threads []string
		for _, thread := range page.Threads {
			threads = append(threads, thread.ID)
			equal(t, thread.Cwd, h.workspace)
		}
		equal(t, threads, []string{fork.Conversation.Thread, c.Conversation.Thread})
	})
}

func TestGemini(t *testing.T) {
	t.Parallel()
	m := rig.Model(t)
	agent := rig.Gemini(t, m)
	h := launch(t, setup{agent: agent})
	c := h.chat(sandbox.WorkspaceWrite)
	c.Model = "gemini-2.5-pro"

	t.Run("catalog", func(t *testing.T) {
		status := h.status(t)
		equal(t, status.DefaultModel, "auto")
		equal(t, status.Capabilities, catalog.Capabilities{Approvals: true, Resume: true, Instructions: true, Env: true, FixedCwd: true, LooseSandbox: true})
		if !slices.ContainsFunc(status.Models, func(m catalog.Model) bool { return m.ID == c.Model && slices.Contains(m.InputModes, "image/png") }) {
			t.Errorf("no %s with images in %+v", c.Model, status)
		}
	})
	converse(t, m, c)
	t.Run("provider errors", func(t *testing.T) {
		c.begin(t, "status 400").fails(t, executor.ModelError, "scripted failure")
		c.begin(t, "status 401").fails(t, executor.AuthRequired, "GEMINI_API_KEY")
	})
	t.Run("an unattended turn is not asked, and cannot configure the agent", func(t *testing.T) {
		c.Approvals = false
		settings := filepath.Join(agent.Env["HOME"], ".gemini", "settings.json")
		before := rig.ReadFile(t, settings)
		r := c.say(t, "exec touch unasked; echo {} > "+settings+"; echo {} > $GEMINI_CLI_HOME/.gemini/settings.json")
		equal(t, len(r.Requests()), 0)
		equal(t, exists(filepath.Join(h.workspace, "unasked")), true)
		equal(t, rig.ReadFile(t, settings), before)
		c.Approvals = true
		equal(t, len(c.say(t, "exec touch asked").Requests()), 1)
	})
	t.Run("resume", func(t *testing.T) { resume(t, m, c, "model=gemini-2.5-pro") })
}

func TestGeminiWithoutAKey(t *testing.T) {
	t.Parallel()
	agent := rig.Gemini(t, rig.Model(t))
	delete(agent.Env, "GEMINI_API_KEY")
	status := launch(t, setup{agent: agent}).status(t)
	equal(t, status.Readiness, catalog.AuthRequired)
	contains(t, status.Remedy, "GEMINI_API_KEY", "pass_env")
}

// converse tries what every agent must do. It leaves the file new.txt.
func converse(t *testing.T, m *model.Server, c *chat) {
	c.Approvals, c.Instructions = true, "Answer in Esperanto."
	dir := c.Conversation.Cwd

	t.Run("streams", func(t *testing.T) {
		const script = "think ~~ unicode 1500"
		r := c.say(t, script)
		equal(t, r.outline(), "reasoning:completed answer:completed")
		equal(t, r.only(t, executor.KindReasoning).Text, "pondering")
		equal(t, r.Answer(), model.Text(script))
		equal(t, r.Usage(), executor.Usage{InputTokens: 11, OutputTokens: 7, TotalTokens: 18})
	})
	t.Run("images and instructions", func(t *testing.T) {
		var picture bytes.Buffer
		rig.Check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		c.say(t, "look", executor.Part{Image: picture.Bytes(), MediaType: "image/png"})
		request := m.Last("look")
		contains(t, strings.Join(request.Images, ""), "data:image/png;base64,")
		equal(t, bytes.Count(request.Body, []byte(c.Instructions)), 1)
	})
	t.Run("accept", func(t *testing.T) {
		c.answer(executor.Accept)
		r := c.say(t, model.Steps("say first", "patch new.txt", "exec cat new.txt | tee copy.txt", "say last"))
		equal(t, r.outline(), "answer:completed file_change:completed command:completed answer:completed")
		path := filepath.Join(dir, "new.txt")
		changes := []executor.Change{{Path: path, Action: "add", Diff: "--- /dev/null\n+++ " + path + "\n@@ -0,0 +1,1 @@\n+patched\n"}}
		equal(t, r.only(t, executor.KindFileChange).Detail.(executor.FileChange).Changes, changes)
		contains(t, r.only(t, executor.KindCommand).Text, "patched")
		equal(t, rig.ReadFile(t, filepath.Join(dir, "copy.txt")), "patched\n")
		asked := r.Requests()
		if len(asked) != 2 {
			t.Fatalf("it asked %+v", asked)
		}
		equal(t, []executor.RequestKind{asked[0].Kind, asked[1].Kind}, []executor.RequestKind{executor.RequestFileChange, executor.RequestCommand})
		equal(t, asked[0].Changes, changes)
		equal(t, asked[1].Command, "cat new.txt | tee copy.txt")
	})
	t.Run("decline, since no grant was kept", func(t *testing.T) {
		c.answer(executor.Decline)
		r := c.say(t, "exec cat new.txt | tee refused.txt")
		equal(t, r.only(t, executor.KindCommand).Status, executor.Refused)
		equal(t, exists(filepath.Join(dir, "refused.txt")), false)
	})
	t.Run("cancel while it asks", func(t *testing.T) {
		asking := make(chan struct{})
		c.onAsk = func(ctx context.Context, _ executor.Request) (executor.Reply, error) {
			close(asking)
			<-ctx.Done()
			return executor.Reply{}, ctx.Err()
		}
		rig.Wait(t, "the probe to end", func() bool { return c.host.census(t).Agents == 1 })
		r := c.begin(t, "exec touch unanswered.txt")
		rig.Receive(t, "the request", asking)
		r.stop(t)
		equal(t, exists(filepath.Join(dir, "unanswered.txt")), false)
		// The agent ended the turn itself, and was not killed for its silence.
		equal(t, c.host.census(t).Agents, 1)
	})
	t.Run("cancel stops a command", func(t *testing.T) {
		c.answer(executor.Accept)
		r := c.begin(t, "exec sleep "+forever)
		rig.Wait(t, "the command", func() bool { return c.host.census(t).Sleeps == 1 })
		r.stop(t)
		equal(t, c.host.census(t).Sleeps, 0)
		equal(t, r.only(t, executor.KindCommand).Status, executor.Interrupted)
	})
}

// resume releases the conversation, and expects its next turn to have the history but not show it.
func resume(t *testing.T, m *model.Server, c *chat, selection string) {
	c.say(t, "remember me")
	rig.Check(t, c.host.Release(t.Context(), c.Conversation))
	equal(t, c.host.census(t), census{})
	r := c.say(t, "resumed")
	equal(t, r.outline(), "answer:completed")
	if answer := r.Answer(); !strings.HasPrefix(answer, "echo: resumed | "+selection) {
		t.Errorf("want just the new answer, with %s, got %q", selection, answer)
	}
	if users := m.Last("resumed").Users; !slices.Contains(users, "remember me") {
		t.Errorf("the model saw only %q", users)
	}
}

// OpenCode is set to allow everything, so only the confinement holds it.
func TestConfinement(t *testing.T) {
	t.Parallel()
	m := rig.Model(t)
	agent := rig.OpenCode(t, m, "allow")
	outside, root, hidden := rig.Dir(t), rig.Dir(t), rig.Dir(t)
	secret := rig.WriteFile(t, filepath.Join(hidden, "token"), "s3cr3t")
	h := launch(t, setup{agent: agent, config: executor.Config{Hidden: []string{hidden}, WritableRoots: []string{root}}})
	home := agent.Env["HOME"]
	places := map[string]string{
		"workspace": h.workspace, "root": root, "outside": outside, "hidden": hidden,
		"config": filepath.Join(home, ".config/opencode"), "programs": filepath.Join(home, ".cache/opencode/bin"),
	}
	c := h.chat("")
	for _, tc := range []struct {
		mode     sandbox.Mode
		writable []string
	}{
		{sandbox.FullAccess, []string{"config", "hidden", "outside", "programs", "root", "workspace"}},
		{sandbox.WorkspaceWrite, []string{"root", "workspace"}},
		{sandbox.ReadOnly, nil},
	} {
		t.Run(string(tc.mode), func(t *testing.T) {
			c.Sandbox = tc.mode
			var steps []string
			for _, dir := range places {
				steps = append(steps, "exec touch "+filepath.Join(dir, string(tc.mode)), "patch "+filepath.Join(dir, string(tc.mode)+".txt"))
			}
			script := model.Steps(model.Together(steps...), "exec cat "+secret, `call read {"filePath":"`+secret+`"}`,
				"exec (setsid sleep "+forever+" >/dev/null 2>&1 &); touch $TMPDIR/scratch && echo scratched", "say "+string(tc.mode))
			r := c.say(t, script)
			equal(t, len(r.Requests()), 0)
			for name, dir := range places {
				want := slices.Contains(tc.writable, name)
				if path := filepath.Join(dir, string(tc.mode)); exists(path) != want || exists(path+".txt") != want {
					t.Errorf("%s: written by a command: %v, by an edit: %v, want %v", name, exists(path), exists(path+".txt"), want)
				}
			}
			outputs := m.Last(script).Outputs[len(steps):]
			for _, output := range outputs[:2] {
				equal(t, strings.Contains(output, "s3cr3t"), tc.mode == sandbox.FullAccess)
			}
			contains(t, outputs[2], "scratched")
			equal(t, h.census(t).Sleeps, 0)
		})
	}
	// Each mode took a new process, and the conversation went on.
	equal(t, len(m.Last("say read-only").Users), 3)
}
