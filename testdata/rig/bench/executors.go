package main

import (
	"net/http"
	"syscall"
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() {
	register("plugin", pluginByPath)
	register("remote", remote)
	register("delegate", delegate)
	register("catalog", catalogRead)
	register("opencode", func(b *bench) {
		b.besideAlone("OpenCode", rig.OpenCode(b, b.model, "ask"), rig.OpenCode(b, b.model, "ask"))
	})
	register("gemini", func(b *bench) { b.besideAlone("Gemini", rig.Gemini(b, b.model), rig.Gemini(b, b.model)) })
	groups["opencode"], groups["gemini"] = []string{"opencode"}, []string{"gemini"}
}

// hosting boots a host whose only executor has this entry.
func (b *bench) hosting(entry rig.Map) *server {
	return b.boot(pillion, b.pillion(rig.Options{NoCodex: true, Config: rig.Map{"executors": rig.Map{"only": entry}}}))
}

// continuing is the work of one more turn in the server's conversation.
func (b *bench) continuing(s *server) { b.ask(s.agent, s.conversation, "again", "echo: again") }

func pluginByPath(b *bench) {
	s := b.hosting(rig.Map{"plugin": rig.Build(b, "./testdata/rig/bench/instant")})
	b.costRows("A plugin by path that answers at once: a turn", b.cost([]*server{s}, 41, b.continuing), target{})
}

// overhead times an executor beside its agent alone.
func (b *bench) overhead(name string, servers ...*server) {
	const deltas = "stream 2000"
	b.costRows(name+": turn in an existing context", b.cost(servers, 15, b.continuing), target{})
	b.costRows(name+": 2,000 deltas", b.cost(servers, 3, func(s *server) { b.ask(s.agent, s.conversation, deltas, model.Text(deltas)) }), target{})
	b.costRows(name+": turn in a new context", b.cost(servers, 3, b.saying("say hi")), target{})
}

// besideAlone takes two copies of an agent, so that each side has its own HOME.
func (b *bench) besideAlone(name string, direct, hosted rig.Agent) {
	b.overhead(name, b.boot(floor, b.alone(direct)), b.hosting(hosted.Executor()))
}

// remote counts both hosts as the adapter.
func remote(b *bench) {
	servers := b.launch(floor, pillion)
	far := servers[1]
	near := b.hosting(rig.Map{"plugin": "a2a", "settings": rig.Map{"url": far.host.URL, "token": far.host.Token}})
	near.adapter = append(near.adapter, far.adapter...)
	b.overhead("Two Pillions", servers[0], near)
}

// delegate times Codex handing a prompt to another Codex thread. The floor has no such tool, so it
// makes the same call in vain and then runs the child's turn itself.
func delegate(b *bench) {
	const script = `call delegate {"executor":"` + rig.CodexID + `","prompt":"say done"}`
	servers := append(b.launch(floor), b.boot(pillion, b.pillion(rig.Options{Codex: rig.Map{"delegates": []string{rig.CodexID}}})))
	b.costRows("Delegated turn", b.cost(servers, 11, func(s *server) {
		if s.side == floor {
			b.ask(s.agent, s.conversation, script, "tool said: ")
			b.saying("say done")(s)
		} else {
			b.ask(s.agent, s.conversation, script, "tool said: done")
		}
	}), target{})
}

// catalogRead stalls a refresh by freezing Codex.
func catalogRead(b *bench) {
	h := b.launch(pillion)[0].host
	read := func() figures {
		took := samples{}
		for range b.rounds(200) {
			var c catalog.Catalog
			took.add(pillion, timed(func() { h.Get(b, "/v1/catalog", &c) }))
			if len(c.Executors) != 1 || len(c.Executors[0].Models) == 0 {
				b.Fatalf("the catalog lists no models: %+v", c)
			}
		}
		return took.median()
	}
	usual := read()
	b.row("Catalog read, ms", usual, target{})

	codex, refreshed := h.Process(b, rig.RoleAgent), make(chan rig.Response, 1)
	rig.Check(b, codex.Signal(syscall.SIGSTOP))
	go func() { refreshed <- h.Do(b, http.MethodPost, "/v1/catalog/refresh", nil) }()
	time.Sleep(200 * time.Millisecond)
	stalled := read()
	if len(refreshed) > 0 {
		b.Fatalf("the refresh did not stall")
	}
	rig.Check(b, codex.Signal(syscall.SIGCONT))
	rig.Receive(b, "the refresh", refreshed)
	b.row("  while a refresh is stalled, over that", stalled.over(usual), atMost(2))
}
