package codex

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/plugins/internal/jsonrpc"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// serveFake is an app-server for what the real one cannot be made to do. A prompt is the lines that
// it sends, with AT for the turn's scope and FILL for as many MiB as the first word says. It tells
// each reply that it gets as a delta of the message "m".
func serveFake() {
	lines := bufio.NewScanner(os.Stdin)
	for thread, closing := "", true; lines.Scan(); {
		var m struct {
			ID     int
			Method string
			Params struct {
				ThreadID, Cursor string
				Input            []struct{ Text string }
			}
		}
		_ = json.Unmarshal(lines.Bytes(), &m)
		reply := func(result string) { fmt.Printf(`{"id":%d,"result":%s}`+"\n", m.ID, result) }
		send := func(line string) {
			fmt.Println(strings.ReplaceAll(line, "AT", `"threadId":"`+thread+`","turnId":"t"`))
		}
		switch m.Method {
		case "initialize":
			reply(`{"userAgent":"pillion/` + os.Getenv("FAKE_VERSION") + ` (Linux)"}`)
		case "initialized":
		case "":
			send(delta(string(encode(lines.Text()))))
		case "model/list":
			reply(map[string]string{"": `{"data":[{"model":"a"}],"nextCursor":"2"}`, "2": `{"data":[{"model":"b","isDefault":true}]}`}[m.Params.Cursor])
		case "account/read":
			fmt.Printf(`{"id":%d,"error":{"code":-32603,"message":"offline"}}`+"\n", m.ID)
		case "thread/start":
			reply(fmt.Sprintf(`{"thread":{"id":"thread-%d"}}`, m.ID))
		case "thread/resume":
			if closing = !closing; closing {
				reply("{}")
			} else {
				fmt.Printf(`{"id":%d,"error":{"code":-32600,"message":"thread is closing; retry"}}`+"\n", m.ID)
			}
		case "turn/start":
			thread = m.Params.ThreadID
			reply(`{"turn":{"id":"t"}}`)
			send(`{"method":"turn/started","params":{AT,"turn":{"id":"t"}}}`)
			script, size := m.Params.Input[0].Text, 0
			_, _ = fmt.Sscan(script, &size)
			for line := range strings.SplitSeq(script, "\n") {
				if line == "freeze" {
					time.Sleep(rig.Patience)
				}
				send(strings.Replace(line, "FILL", strings.Repeat("x", size<<20*strings.Count(line, "FILL")), 1))
			}
		case "turn/interrupt":
			thread = m.Params.ThreadID
			reply("{}")
			send(ended(`"interrupted"`))
		default:
			reply("{}")
		}
	}
}

const begunMessage = `{"method":"item/started","params":{AT,"item":{"type":"agentMessage","id":"m"}}}`

func delta(text string) string {
	return `{"method":"item/agentMessage/delta","params":{AT,"itemId":"m","delta":` + text + `}}`
}

func completedItem(item string) string {
	return `{"method":"item/completed","params":{"item":` + item + `,AT}}`
}

func ended(status string) string {
	return `{"method":"turn/completed","params":{AT,"turn":{"id":"t","status":` + status + `}}}`
}

func lines(all ...string) string { return strings.Join(all, "\n") }

func startFake(t *testing.T, timeout string) *agent {
	return start(t, setup{codex: self(t), settings: map[string]any{"rpc_timeout": timeout}})
}

func TestAStrangeCodex(t *testing.T) {
	t.Parallel()
	a := startFake(t, "1m")
	status := a.status(t, catalog.Ready)
	equal(t, []any{len(status.Models), status.DefaultModel}, []any{2, "b"})

	c, done := a.chat(t), ended(`"completed"`)
	got := c.say(lines("a banner", `{"method":"new/thing","params":{AT}}`, completedItem(`{"type":"hologram","id":"h","text":7}`),
		delta(`"of no item"`), begunMessage, delta(`"draft"`), completedItem(`{"type":"agentMessage","id":"m","text":"final","new":1}`),
		delta(`"late"`), done))
	equal(t, got.Items(), []executor.Item{{ID: "answer-1", Detail: executor.Answer{}, Text: "final", Status: executor.Completed}})

	rig.Check(t, a.Release(t.Context(), c.Conversation))
	c.say(done) // Its first resume is refused, as by a Codex that is still closing the thread.

	contains(t, c.fails(executor.Internal, ended(`"paused"`)).Message, "paused")
	c.fails(executor.Internal, ended(`"interrupted"`))
	c.fails(executor.OutcomeUnknown, ended(`{"new":"form"}`))
	c.fails(executor.OutcomeUnknown, completedItem(`{"type":"agentMessage","id":"m","text":[]}`))

	// Every request that Codex is known to make is answered, also for a thread that is not ours.
	requests := []string{"new/request"}
	for _, name := range protocol {
		if s := name.signature(); s.union == "ServerRequest" {
			requests = append(requests, s.name)
		}
	}
	script := []string{begunMessage}
	for i, name := range requests {
		script = append(script, fmt.Sprintf(`{"id":%d,"method":%q,"params":{AT}}`, i, name),
			fmt.Sprintf(`{"id":%d,"method":%q,"params":{"threadId":"other"}}`, 100+i, name))
	}
	got = c.send(lines(script...))
	for i := range requests {
		got.await(executor.KindAnswer, fmt.Sprintf(`{"id":%d,`, i))
		got.await(executor.KindAnswer, fmt.Sprintf(`{"id":%d,`, 100+i))
	}
	contains(t, got.Answer(), `{"id":0,"error":{"code":-32601`, `{"id":101,"result":{"decision":"decline"}}`)
	lacks(t, got.Answer(), "accept", `"success":true`)
	got.canceled()
}

func TestHugeLines(t *testing.T) {
	t.Parallel()
	a := startFake(t, "1m")
	bystander := a.chat(t).send(lines(begunMessage, delta(`"waiting"`)))
	bystander.await(executor.KindAnswer, "waiting")

	c, huge := a.chat(t), completedItem(`{"type":"userMessage","id":"u","content":"FILL"}`)
	c.say(lines("32", huge, ended(`"completed"`)))
	over := fmt.Sprint(jsonrpc.MaxLine >> 20)
	c.fails(executor.OutcomeUnknown, lines(over, huge))
	c.fails(executor.OutcomeUnknown, lines(over, ended(`"completed","items":"FILL"`)))
	bystander.canceled()
}

func TestAFrozenCodex(t *testing.T) {
	t.Parallel()
	a := startFake(t, "3s")
	contains(t, a.chat(t).fails(executor.OutcomeUnknown, "freeze").Message, "has not answered")
	rig.Receive(t, "the end of the plugin", a.Done())
}

// These are in Codex's schema, but the scripted model cannot bring them about.
func TestRareMessages(t *testing.T) {
	t.Parallel()
	c := startFake(t, "1m").chat(t)
	got := c.send(lines(begunMessage,
		`{"id":1,"method":"item/fileChange/requestApproval","params":{AT,"itemId":"f","grantRoot":"/"}}`,
		`{"id":2,"method":"mcpServer/elicitation/request","params":{AT,"mode":"openai/userVerification","challenge":"c"}}`,
		`{"id":3,"method":"item/commandExecution/requestApproval","params":{AT,"kind":"writeStdin","command":"y"}}`), accepting)
	for _, reply := range []string{`1,"result":{"decision":"decline"`, `2,"result":{"action":"decline"`, `3,"result":{"decision":"accept"`} {
		got.await(executor.KindAnswer, reply)
	}
	got.canceled()
	equal(t, len(got.Requests()), 1)
	contains(t, got.Requests()[0].Title, "input to a running command")

	got = c.say(lines(`{"method":"model/rerouted","params":{AT,"fromModel":"a","toModel":"b"}}`, ended(`"completed"`)))
	contains(t, got.only(executor.KindToolCall).Text, "b in place of a")

	for fields, want := range map[string]executor.ItemStatus{
		`"status":"generating","savedPath":"/a.png"`: executor.Completed, `"status":"completed","failure":{"type":"x"}`: executor.Failed,
	} {
		got = c.say(lines(completedItem(`{"type":"imageGeneration","id":"i",`+fields+`}`), ended(`"completed"`)))
		equal(t, got.only(executor.KindToolCall).Status, want)
	}
	for info, retryable := range map[string]bool{`"flexUnavailable"`: true, `{"httpConnectionFailed":{}}`: true, `{"newRefusal":{}}`: false} {
		equal(t, c.fails(executor.ModelError, ended(`"failed","error":{"codexErrorInfo":`+info+`}`)).Retryable, retryable)
	}
}
