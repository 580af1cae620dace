package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() {
	register("warm", warm)
	register("fresh", fresh)
	register("hidden", hidden)
	register("project", project)
	register("cancel", cancelling)
}

func warm(b *bench) {
	turns := map[side]int{}
	b.turns("Turn in an existing context", b.launch(b.sides()...), 41, func(s *server) {
		// The model's count of user messages proves which conversation the turn ran in.
		turns[s.side]++
		b.ask(s.agent, s.conversation, "again", fmt.Sprint(" users=", 1+turns[s.side]))
	})
}

func fresh(b *bench) {
	b.turns("Turn in a new context", b.launch(b.sides()...), 41, func(s *server) { b.ask(s.agent, "", "hi", " users=1") })
}

// hidden takes as the floor a Codex that hides a folder from its turns, as Pillion's always does.
// Codex then starts a sandbox for each file that it looks up itself.
func hidden(b *bench) {
	profile := fmt.Sprintf(`permissions.hiding={extends=":read-only",filesystem={%q="none"}}`, rig.Dir(b))
	hiding := func(s *server) func() { return b.codex(s, nil, "-c", profile, "-c", `default_permissions="hiding"`) }
	servers := []*server{b.boot(floor, hiding), b.launch(pillion)[0]}
	b.turns("Existing context (floor: Codex hiding a path)", servers, 21, b.continuing)
	b.turns("New context (floor: Codex hiding a path)", servers, 11, b.saying("say hi"))
}

// project is fresh in a folder that gives Codex files to look up.
func project(b *bench) {
	servers := b.launch(floor, pillion)
	for _, s := range servers {
		rig.WriteFile(b, s.workspace+"/.git/HEAD", "ref: refs/heads/main\n")
		rig.WriteFile(b, s.workspace+"/AGENTS.md", "Keep it short.\n")
	}
	begin := func(s *server) { s.conversation = b.ask(s.agent, "", "say hi", "hi").conversation }
	b.turns("New context in a repository with AGENTS.md", servers, 11, begin)
	b.row("Its second turn, ms", b.race(servers, 5, func(s *server) float64 {
		begin(s)
		return timed(func() { b.continuing(s) })
	}).median(), timesFloor(1.05))
	for _, s := range servers {
		for _, skill := range []string{"build", "review", "release"} {
			rig.WriteFile(b, s.workspace+"/.agents/skills/"+skill+"/SKILL.md", "---\nname: "+skill+"\ndescription: How to.\n---\nWith care.\n")
		}
	}
	b.turns("New context with three skills too", servers, 5, b.saying("say hi"))
}

// turns also shows Codex's own CPU time, since an adapter can slow it by what it asks for.
func (b *bench) turns(name string, servers []*server, rounds int, turn func(*server)) {
	before := figures{floor: b.agentCPU(servers[floor]), pillion: b.agentCPU(servers[pillion])}
	b.costRows(name, b.cost(servers, rounds, turn), timesFloor(1.05))
	codex := figures{}
	for who := range before {
		codex[who] = (b.agentCPU(servers[who]) - before[who]) / float64(b.rounds(rounds))
	}
	b.row("  Codex's CPU, mean, ms", codex, target{})
}

// cancelling times the response to a cancel, sent once the turn is waiting for the model.
func cancelling(b *bench) {
	var gates int
	took := b.race(b.launch(b.sides()...), 9, func(s *server) float64 {
		ctx, leave := context.WithTimeout(context.Background(), rig.Patience)
		defer leave()
		gates++
		gate := fmt.Sprint("cancel-", gates)
		defer b.model.Gate(gate).Open()
		t, ended := newTurn("", model.Steps("say waiting", "gate "+gate)), make(chan error, 1)
		go func() { ended <- s.run(ctx, t) }()
		rig.Receive(b, "the turn to start", t.started)
		rig.Receive(b, "the turn to reach the model", b.model.Gate(gate).Reached())
		time.Sleep(200 * time.Millisecond)
		took := timed(func() { rig.Check(b, s.cancel(ctx, t)) })
		if err := <-ended; err != nil || t.completed {
			b.Fatalf("a cancelled turn: error %v, completed %v", err, t.completed)
		}
		return took
	})
	b.row("Cancel, ms", took.median(), floorPlus(3))
}
