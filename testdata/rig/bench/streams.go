package main

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// The peer sends an answer only when it is whole, so it sits out the cases about deltas.
func init() {
	register("delta", delta)
	register("stream", stream)
	register("concurrent", concurrent)
}

// delta times each delta from the model to the client.
func delta(b *bench) {
	const count = 200
	delays := samples{}
	b.race(b.launch(floor, pillion), 5, func(s *server) float64 {
		t := b.ask(s.agent, s.conversation, fmt.Sprint("stamp ", count, " 5"), "")
		stamps := strings.Fields(t.answer.String())
		if len(stamps) != count {
			b.Fatalf("%d of %d deltas arrived", len(stamps), count)
		}
		size := 0
		for _, stamp := range stamps {
			sent, err := strconv.ParseInt(stamp, 10, 64)
			rig.Check(b, err)
			for size += len(stamp) + 1; t.arrivals[0].size < size; {
				t.arrivals = t.arrivals[1:]
			}
			delays.add(s.side, ms(t.arrivals[0].at.Sub(time.Unix(0, sent))))
		}
		return 0
	})
	b.row("Delay of one delta, ms", delays.median(), floorPlus(0.3))
	b.row("Delay of one delta, p99, ms", delays.quantile(0.99), floorPlus(0.7))
}

// burst returns the median wall time, adapter's CPU time and megabytes received for n deltas at full speed.
func (b *bench) burst(servers []*server, n int) (wall, cpu, received figures) {
	script := fmt.Sprint("stream ", n)
	want, cpus, sizes := model.Text(script), samples{}, samples{}
	walls := b.race(servers, 7, func(s *server) float64 {
		conversation := b.ask(s.agent, "", "hi", "echo: hi").conversation
		s.received.Store(0)
		before := b.cpu(s)
		took := timed(func() { b.ask(s.agent, conversation, script, want) })
		if s.side != floor {
			cpus.add(s.side, b.cpu(s)-before)
		}
		sizes.add(s.side, float64(s.received.Load())/1e6)
		return took
	})
	return walls.median(), cpus.median(), sizes.median()
}

func stream(b *bench) {
	servers := b.launch(floor, pillion)
	_, tenth, _ := b.burst(servers, 2_000)
	wall, cpu, received := b.burst(servers, 20_000)
	b.row("20,000 deltas, ms", wall, timesFloor(1.1))
	b.row("  the adapter's CPU over the floor's time", figures{pillion: cpu[pillion] / wall[floor]}, atMost(0.4))
	b.row("  that CPU over the CPU for 2,000", figures{pillion: cpu[pillion] / tenth[pillion]}, atMost(12))
	b.row("  received, MB", received, atMost(1))
}

func concurrent(b *bench) {
	all := func(s *server) {
		var turns sync.WaitGroup
		for i := range 32 {
			prefix := fmt.Sprint(" c", i, "-")
			turns.Go(func() { b.ask(s.agent, "", "stream 500 2"+prefix, model.Text("stream 500 0"+prefix)) })
		}
		turns.Wait()
	}
	servers, peaks := b.launch(b.sides()...), figures{}
	for _, s := range servers {
		if most := b.peak(s, func() { all(s) }); s.side != floor {
			peaks[s.side] = most
		}
	}
	took := b.race(servers, 3, func(s *server) float64 { return timed(func() { all(s) }) })
	b.row("32 contexts at once, ms", took.median(), timesFloor(1.1))
	b.row("  the adapter's peak memory, MiB", peaks, atMost(32))
}
