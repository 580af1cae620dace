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

// saying returns the work of one turn in a new context, whose answer must be all of the script's text.
func (b *bench) saying(script string) func(*server) {
	want := model.Text(script)
	return func(s *server) { b.ask(s.agent, "", script, want) }
}

func stream(b *bench) {
	servers := b.launch(floor, pillion)
	tenth, whole := b.cost(servers, 5, b.saying("stream 2000")), b.cost(servers, 5, b.saying("stream 20000"))
	b.row("20,000 deltas, ms", whole.wall, timesFloor(1.1))
	b.row("  the adapter's CPU over the floor's time", figures{pillion: whole.cpu[pillion] / whole.wall[floor]}, atMost(0.4))
	b.row("  that CPU over the CPU for 2,000", whole.cpu.over(tenth.cpu), linear)
	b.row("  received, MB", whole.received, atMost(1))
}

// crowd returns the work of n new contexts that stream at once.
func (b *bench) crowd(n int) func(*server) {
	return func(s *server) {
		var turns sync.WaitGroup
		for i := range n {
			turns.Go(func() { b.saying(fmt.Sprint("stream 500 2 c", i, "-"))(s) })
		}
		turns.Wait()
	}
}

func concurrent(b *bench) {
	servers, all, peaks := b.launch(b.sides()...), b.crowd(32), map[side]footprint{}
	for _, s := range servers {
		if most := b.peak(s, func() { all(s) }); s.side != floor {
			peaks[s.side] = most
		}
	}
	b.costRows("32 contexts at once", b.cost(servers, 3, all), timesFloor(1.1))
	b.memoryRows("  the adapter's peak memory", peaks, atMost(32))
}
