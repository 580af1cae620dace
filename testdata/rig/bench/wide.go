package main

import (
	"fmt"
	"sync"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() {
	register("unicode", func(b *bench) { b.tenfold(20_000, "non-ASCII deltas", 3, b.streaming("unicode")) })
	register("wide-deltas", func(b *bench) { b.tenfold(200_000, "deltas", 1, b.streaming("stream")) })
	register("wide-contexts", func(b *bench) { b.tenfold(256, "contexts at once", 1, b.crowd) })
	register("wide-output", func(b *bench) { b.tenfold(50, "MB of command output", 1, b.printing) })
	register("wide-history", history)
	register("wide-memory", endurance)
}

// sizes returns how much work to do, and a tenth of that.
func (b *bench) sizes(n int) (whole, tenth int) {
	if b.quick {
		n = max(n/50, 10)
	}
	return n, (n + 5) / 10
}

// tenfold times n of some work beside a tenth of that, and judges how its cost grows.
func (b *bench) tenfold(n int, what string, rounds int, work func(n int) func(*server)) {
	whole, tenth := b.sizes(n)
	servers := b.launch(floor, pillion)
	small, large := b.cost(servers, 3, work(tenth)), b.cost(servers, rounds, work(whole))
	b.costRows(fmt.Sprint(whole, " ", what), large, timesFloor(1.1))
	b.memoryRows("  its memory afterwards", map[side]footprint{pillion: b.memory(servers[1])}, target{})
	b.costRows(fmt.Sprint(tenth, " ", what), small, target{})
	b.row("Growth of the time", large.wall.over(small.wall), target{})
	b.row("Growth of the adapter's CPU", large.cpu.over(small.cpu), linear)
}

func (b *bench) streaming(verb string) func(int) func(*server) {
	return func(n int) func(*server) { return b.saying(fmt.Sprint(verb, " ", n)) }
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
	upTo := func(turn int) cost {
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
		b.costRows(fmt.Sprint("Turn ", turn, " of a conversation"), c, timesFloor(1.05))
		b.row("  time that Pillion adds, ms", figures{pillion: c.wall[pillion] - c.wall[floor]}, target{})
		return c
	}
	whole, tenth := b.sizes(1000)
	early, late := upTo(tenth), upTo(whole)
	b.row("Growth of the adapter's CPU for one turn", late.cpu.over(early.cpu), atMost(1.25))
}

// endurance spreads its turns over 100 conversations, which keeps them quick.
func endurance(b *bench) {
	const workers, each = 4, 25
	s := b.launch(pillion)[0]
	var conversations [workers][each]string
	var done [workers]int
	after := func(turns int) footprint {
		var working sync.WaitGroup
		for w := range workers {
			working.Go(func() {
				for ; done[w]*workers+w < turns; done[w]++ {
					in := &conversations[w][done[w]%each]
					*in = b.ask(s.agent, *in, "hi", "echo: hi").conversation
				}
			})
		}
		working.Wait()
		used := b.memory(s)
		b.memoryRows(fmt.Sprint("Memory after ", turns, " turns"), map[side]footprint{pillion: used}, target{})
		return used
	}
	whole, tenth := b.sizes(5000)
	early, late := after(tenth), after(whole)
	b.row("Growth of the anonymous part", figures{pillion: late.anonymous / early.anonymous}, atMost(1.25))
}
