package acp

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// fakeAgent does what the real ones cannot be made to do, and starts in no time. Its flags:
//
//	forgetful   it cannot load a session
//	future      it speaks version 2
//	crash       it exits at once
func fakeAgent(t *testing.T, flags ...string) rig.Agent {
	return rig.Agent{Command: append([]string{self(t), "fake-agent"}, flags...), Env: map[string]string{}}
}

type fakeMessage struct {
	ID            json.RawMessage
	Method        string
	Result, Error json.RawMessage
	Params        struct {
		SessionID, ConfigID, Value, Cursor string
		Prompt                             []struct{ Text string }
	}
}

type fake struct {
	out     *json.Encoder
	session string
	chosen  map[string]string
}

func runFake(flags []string) {
	if slices.Contains(flags, "crash") {
		fmt.Fprintln(os.Stderr, "no such flag; my key is", os.Getenv("FAKE_KEY"))
		os.Exit(2)
	}
	if log, err := os.OpenFile(os.Getenv("FAKE_STARTS"), os.O_APPEND|os.O_WRONLY, 0); err == nil {
		fmt.Fprintln(log, "started")
	}
	f := &fake{out: json.NewEncoder(os.Stdout), chosen: map[string]string{}}
	var prompt json.RawMessage
	for in := json.NewDecoder(os.Stdin); ; {
		var m fakeMessage
		if in.Decode(&m) != nil {
			return
		}
		switch m.Method {
		case "initialize":
			version := 1
			if slices.Contains(flags, "future") {
				version = 2
			}
			f.reply(m.ID, rig.Map{"protocolVersion": version, "agentCapabilities": rig.Map{"loadSession": !slices.Contains(flags, "forgetful")}})
		case "session/new", "session/load", "session/set_config_option":
			f.session, f.chosen[m.Params.ConfigID] = cmp.Or(m.Params.SessionID, rand.Text()), m.Params.Value
			f.reply(m.ID, f.state())
		case "session/prompt":
			prompt = m.ID
			f.act(prompt, m.Params.Prompt[0].Text)
		case "session/list": // two pages
			ids, next := []string{"1", "3"}, "more"
			if m.Params.Cursor == next {
				ids, next = []string{"2"}, ""
			}
			var sessions []rig.Map
			for _, id := range ids {
				sessions = append(sessions, rig.Map{"sessionId": id, "cwd": "/w", "title": "Title " + id, "updatedAt": "2020-01-0" + id + "T00:00:00Z"})
			}
			f.reply(m.ID, rig.Map{"sessions": sessions, "nextCursor": next})
		case "session/cancel": // ignored
		case "":
			f.say(string(m.Result) + string(m.Error))
			f.reply(prompt, rig.Map{"stopReason": "end_turn"})
		default:
			f.send(rig.Map{"id": m.ID, "error": rig.Map{"code": -32601, "message": "unknown"}})
		}
	}
}

func (f *fake) state() rig.Map {
	option := func(id, category string, values ...string) rig.Map {
		var choices []rig.Map
		for _, v := range values {
			choices = append(choices, rig.Map{"value": v})
		}
		return rig.Map{"id": id, "category": category, "type": "select", "currentValue": cmp.Or(f.chosen[id], values[0]),
			"options": []rig.Map{{"group": "all", "options": choices}}}
	}
	return rig.Map{"sessionId": f.session, "configOptions": []rig.Map{
		option("llm", "model", "small", "large"), option("fast", "speed", "off", "on"), option("stance", "mode", "bold", "careful"),
		option("trust", "", "no", "yes"), {"id": "flag", "type": "boolean", "currentValue": true},
	}}
}

// act obeys a prompt, whose first word is a verb.
func (f *fake) act(id json.RawMessage, prompt string) {
	verb, rest, _ := strings.Cut(prompt, " ")
	switch verb {
	case "send": // lines of JSON; the answer to a request among them ends the turn
		fmt.Println(strings.ReplaceAll(rest, "$SESSION", f.session))
		if strings.Contains(rest, `"id"`) {
			return
		}
	case "stop":
		f.reply(id, rig.Map{"stopReason": rest})
		return
	case "refuse":
		f.send(rig.Map{"id": id, "error": json.RawMessage(rest)})
		return
	case "run", "hang", "die", "freeze":
		if err := exec.Command("sleep", forever).Start(); err != nil {
			panic(err)
		}
		f.update(rig.Map{"sessionUpdate": "tool_call", "toolCallId": "1", "kind": "execute", "status": "in_progress"})
		if verb != "run" {
			_ = syscall.Kill(os.Getpid(), map[string]syscall.Signal{"die": syscall.SIGKILL, "freeze": syscall.SIGSTOP}[verb])
			return
		}
		f.reply(id, rig.Map{"stopReason": cmp.Or(rest, "end_turn")})
		return
	case "pid":
		f.say(fmt.Sprint(os.Getpid()))
	case "env":
		f.say(os.ExpandEnv(rest))
	default:
		f.say(f.chosen["llm"] + " " + f.chosen["fast"] + " " + f.chosen["stance"])
	}
	f.reply(id, rig.Map{"stopReason": "end_turn"})
}

func (f *fake) send(m rig.Map)                      { _ = f.out.Encode(m) }
func (f *fake) reply(id json.RawMessage, r rig.Map) { f.send(rig.Map{"id": id, "result": r}) }

func (f *fake) update(u rig.Map) {
	f.send(rig.Map{"method": "session/update", "params": rig.Map{"sessionId": f.session, "update": u}})
}

func (f *fake) say(text string) {
	f.update(rig.Map{"sessionUpdate": "agent_message_chunk", "content": rig.Map{"type": "text", "text": text}})
}
