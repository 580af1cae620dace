package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestUpdatesBecomeItems(t *testing.T) {
	const (
		says = `{"sessionUpdate":"agent_message_chunk",`
		call = `{"sessionUpdate":"tool_call","toolCallId":"t",`
		then = `{"sessionUpdate":"tool_call_update","toolCallId":"t",`
	)
	done := func(detail executor.Detail, text string) executor.Item {
		return executor.Item{Detail: detail, Text: text, Status: executor.Completed}
	}
	for name, tc := range map[string]struct {
		updates string
		want    []executor.Item
	}{
		"a retry replaces its text": {
			says + `"content":{"type":"text","text":"abandoned"}}
			{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Retrying"},"_meta":{"retry":true}}
			` + says + `"content":{"type":"text","text":"kept"}}`,
			[]executor.Item{done(executor.Answer{}, "kept")},
		},
		"messages are apart": {
			says + `"messageId":"1","content":{"type":"text","text":"a"}}
			` + says + `"content":{"type":"text","text":"[MODE_UPDATE] plan"}}
			` + says + `"messageId":"2","content":{"type":"resource_link","uri":"file:///b"}}`,
			[]executor.Item{done(executor.Answer{}, "a"), done(executor.Answer{}, "file:///b")},
		},
		"a plan is one item": {
			`{"sessionUpdate":"plan","entries":[{"content":"a","status":"pending"}]}
			{"sessionUpdate":"plan","entries":[{"content":"a","status":"completed"}]}`,
			[]executor.Item{done(executor.Plan{Steps: []executor.Step{{Text: "a", Status: "completed"}}}, "")},
		},
		"a command in words, ended once": {
			call + `"kind":"execute","title":"Terminal"}
			` + then + `"rawInput":{"command":["sh","-c","echo 'a'"]}}
			` + then + `"status":"completed","kind":"other","rawOutput":"a","content":[{"type":"content","content":{"type":"text","text":"` + "```a```" + `"}}]}
			` + then + `"status":"failed"}`,
			[]executor.Item{done(executor.Command{Command: `sh -c 'echo '\''a'\'''`, Cwd: "/w"}, "a")},
		},
		"content that is left out or null stays": {
			call + `"name":"a","title":"a","status":"in_progress","content":[{"type":"content","content":{"type":"text","text":"early"}}]}
			` + then + `"status":"completed"}
			` + call + `"name":"b","title":"b"}
			` + then + `"status":"in_progress","content":[{"type":"content","content":{"type":"text","text":"streamed"}}]}
			` + then + `"status":"completed","content":null}`,
			[]executor.Item{done(executor.ToolCall{Tool: "a"}, "early"), done(executor.ToolCall{Tool: "b"}, "streamed")},
		},
		"the web, and files, under a reused id": {
			call + `"kind":"fetch","status":"completed","rawInput":{"url":"https://example.com"}}
			` + call + `"kind":"search","name":"google_web_search","title":"cats","status":"completed"}
			` + call + `"kind":"search","name":"grep","title":"dogs","status":"completed"}`,
			[]executor.Item{
				done(executor.WebSearch{Query: "https://example.com"}, ""), done(executor.WebSearch{Query: "cats"}, ""),
				done(executor.ToolCall{Tool: "grep", Arguments: []byte(`{"title":"dogs"}`)}, ""),
			},
		},
		"a delete, a move, and a write told only by its arguments": {
			call + `"kind":"delete","status":"completed","content":[{"type":"diff","path":"/a","oldText":"x\n","newText":""}]}
			` + call + `"kind":"move","status":"completed","locations":[{"path":"b"},{"path":"c"}]}
			` + call + `"kind":"edit","status":"completed","locations":[{"path":"d"}],"rawInput":{"content":"y\n"},"rawOutput":{"metadata":{"exists":false}}}`,
			[]executor.Item{
				done(executor.FileChange{Changes: []executor.Change{{Path: "/a", Action: "delete", Diff: "--- /a\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-x\n"}}}, ""),
				done(executor.FileChange{Changes: []executor.Change{{Path: "/w/b", Action: "update", MovedTo: "/w/c"}}}, ""),
				done(executor.FileChange{Changes: []executor.Change{{Path: "/w/d", Action: "add", Diff: "--- /dev/null\n+++ /w/d\n@@ -0,0 +1,1 @@\n+y\n"}}}, ""),
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var recorder executortest.Recorder
			transcript := newTranscript(&recorder, "/w")
			for line := range strings.Lines(tc.updates) {
				u, err := decode[update](jsonrpc.Raw(line))
				rig.Check(t, err)
				transcript.take(u)
			}
			transcript.finish(executor.Completed, executor.Interrupted)
			items := recorder.Items()
			for i := range items {
				items[i].ID = ""
			}
			equal(t, items, tc.want)
		})
	}
}

func TestUsageCountsEachTokenOnce(t *testing.T) {
	want := executor.Usage{InputTokens: 100, CachedInputTokens: 60, OutputTokens: 30, ReasoningTokens: 20, TotalTokens: 130}
	equal(t, usage{Input: 100, CachedRead: 60, Output: 30, Thought: 20, Total: 130}.normalize(), want)
	equal(t, usage{Input: 35, CachedRead: 60, CachedWrite: 5, Output: 10, Thought: 20, Total: 130}.normalize(), want)
	equal(t, usage{Input: 100, CachedRead: 60, Output: 10, Thought: 20, Total: 110}.normalize(), want)
}

func TestAskingLeavesWhatOpenCodeDenies(t *testing.T) {
	for own, want := range map[string]string{
		``:                                      `{"*":"ask"}`,
		`"deny"`:                                `{"*":"deny"}`,
		`{"edit":"deny"}`:                       `{"*":"ask"}`,
		`{"bash":"allow","*":"deny"}`:           `{"*":"deny"}`,
		`{"bash":{"rm *":"deny","ls":"allow"}}`: `{"*":"ask","rm *":"deny","ls":"ask"}`,
		`{"*":"deny","bash":{"git *":"allow","git push *":"deny"}}`: `{"*":"deny","git *":"ask","git push *":"deny"}`,
	} {
		equal(t, string(parseRules([]byte(own)).asking("bash").encode()), want)
	}
}

func TestSettings(t *testing.T) {
	for command, want := range map[string]string{
		"/opt/claude/OpenCode.exe acp":                 "opencode",
		"npx -y @google/gemini-cli@0.72.0 --acp":       "gemini",
		"npx @agentclientprotocol/claude-agent-acp":    "claude",
		"/home/gemini/bin/mine --model gemini-2.5-pro": "",
	} {
		equal(t, recognize(strings.Fields(command)), want)
	}
	s, err := parseSettings(executor.Config{Dir: "/etc/p", Settings: []byte(`{"command":["./bin/a","./b"],"state_dirs":["~/.a","s"]}`)})
	rig.Check(t, err)
	equal(t, append(s.Command, s.StateDirs...), []string{"/etc/p/bin/a", "./b", filepath.Join(home(), ".a"), "/etc/p/s"})
	for settings, want := range map[string]string{``: "settings.command", `{"command":["a"],"rpc_timeout":"30"}`: "settings.rpc_timeout"} {
		if _, err := parseSettings(executor.Config{Settings: []byte(settings)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestOnlyARenewedLoginLeavesAnOverlay(t *testing.T) {
	source := rig.Dir(t)
	login, config := rig.WriteFile(t, filepath.Join(source, "login"), "old"), rig.WriteFile(t, filepath.Join(source, "config"), "old")
	secret := rig.WriteFile(t, filepath.Join(rig.Dir(t), "login"), `"secret"`)
	p := &plugin{profile: profile{overlay: overlay{variable: "AGENT_HOME", source: source, login: "login"}}}
	after := func(agent func(dir string)) string {
		c, err := p.newCell(terms{mode: sandbox.ReadOnly})
		rig.Check(t, err)
		dir := filepath.Join(c.private, overlayDir)
		rig.Check(t, os.RemoveAll(dir))
		agent(dir)
		c.remove(hclog.NewNullLogger())
		return rig.ReadFile(t, login) + " " + rig.ReadFile(t, config)
	}
	equal(t, after(func(dir string) { rig.Check(t, os.Symlink(filepath.Dir(secret), dir)) }), "old old")
	equal(t, after(func(dir string) { rig.WriteFile(t, filepath.Join(dir, "login"), `{"half`) }), "old old")
	equal(t, after(func(dir string) {
		rig.WriteFile(t, filepath.Join(dir, "login"), "{}")
		rig.WriteFile(t, filepath.Join(dir, "config"), "new")
	}), "{} old")
}
