package main

import (
	"fmt"
	"sync"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() {
	register("unicode", func(b *bench) {
		b.tenfold("20,000 non-ASCII deltas", 3, b.saying("unicode 2000"), b.saying("unicode 20000"))
	})
	register("wide-deltas", func(b *bench) {
		b.tenfold("200,000 deltas", 1, b.saying("stream 20000"), b.saying("stream 200000"))
	})
	register("wide-contexts", func(b *bench) { b.tenfold("256 contexts at once", 1, b.crowd(26), b.crowd(256)) })
	register("wide-output", func(b *bench) { b.tenfold("50 MB of command output", 1, b.printing(5), b.printing(50)) })
	register("wide-history", history)
	register("wide-memory", endurance)
}

// tenfold times some work beside a tenth of it, and judges how its cost grows.
func (b *bench) tenfold(name string, rounds int, tenth, whole func(*server)) {
	servers := b.launch(floor, pillion)
	small, large := b.cost(servers, 3, tenth), b.cost(servers, rounds, whole)
	b.costRows(name, large, timesFloor(1.1))
	b.memoryRows("  its memory afterwards", map[side]footprint{pillion: b.memory(servers[1])}, target{})
	b.costRows("A tenth of that", small, target{})
	b.row("Growth of the time", large.wall.over(small.wall), target{})
	b.row("Growth of the adapter's CPU", large.cpu.over(small.cpu), linear)
}

// printing returns the work of a turn whose commands print that many megabytes, all of which Pillion
// must store. Each prints one, since Codex keeps little more of a command's output.
func (b *bench) printing(megabytes int) func(*server) {
	var steps []string
	for range megabytes {
		steps = append(steps, "exec seq -f 'a line of a build log, number %09.0f' 25000")
	}
	script := model.Steps(append(steps, "say printed")...)
	return func(s *server) {
		t := b.ask(s.agent, "", script, "printed")
		if s.host == nil {
			return
		}
		var task api.Task
		s.host.Get(b, "/v1/tasks/"+t.id, &task)
		stored := 0
		for _, item := range task.Items {
			stored += item.Size
		}
		if want := megabytes*1e6 + len("printed"); stored != want {
			b.Fatalf("%d bytes are stored, not %d", stored, want)
		}
	}
}

// history compares the turns before the 100th of a conversation with those before the 1,000th.
// Codex sends the model all of the history each time, so the floor itself slows.
func history(b *bench) {
	servers, window := b.launch(floor, pillion), b.rounds(31)
	var done [peer]int // turns after the first, by side
	next := func(s *server) {
		done[s.side]++
		b.ask(s.agent, s.conversation, "again", fmt.Sprint(" users=", 1+done[s.side]))
	}
	upTo := func(name string, turn int) cost {
		var filling sync.WaitGroup
		for _, s := range servers {
			filling.Go(func() {
				for 1+done[s.side]+window < turn {
					next(s)
				}
			})
		}
		filling.Wait()
		c := b.cost(servers, window, next)
		b.costRows(name, c, timesFloor(1.05))
		b.row("  time that Pillion adds, ms", figures{pillion: c.wall[pillion] - c.wall[floor]}, target{})
		return c
	}
	early, late := upTo("Turn 100 of a conversation", 100), upTo("Turn 1,000", 1000)
	b.row("Growth of the adapter's CPU for one turn", late.cpu.over(early.cpu), atMost(1.25))
}

// endurance spreads its turns over many conversations, which keeps them quick.
func endurance(b *bench) {
	const workers, each = 4, 25
	s := b.launch(pillion)[0]
	var conversations [workers][each]string
	after := func(name string, turns int) footprint {
		var working sync.WaitGroup
		for w := range workers {
			working.Go(func() {
				for turn := range turns / workers {
					in := &conversations[w][turn%each]
					*in = b.ask(s.agent, *in, "hi", "echo: hi").conversation
				}
			})
		}
		working.Wait()
		used := b.memory(s)
		b.memoryRows(name, map[side]footprint{pillion: used}, target{})
		return used
	}
	early, late := after("Memory after 500 turns in 100 contexts", 500), after("After 5,000", 4500)
	b.row("Growth of the anonymous part", figures{pillion: late.anonymous / early.anonymous}, atMost(1.25))
}
