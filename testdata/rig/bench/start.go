package main

import "time"

func init() {
	register("start", starting)
	register("idle", idle)
}

func starting(b *bench) {
	ready, answered := samples{}, samples{}
	for range b.rounds(5) {
		for _, who := range b.sides() {
			b.scope(func(b *bench) {
				s := b.launch(who)[0]
				ready.add(who, ms(s.ready))
				answered.add(who, ms(s.answered))
			})
		}
	}
	b.row("Start to first answer, ms", answered.median(), timesFloor(1.2))
	b.row("Start to card (floor: handshake), ms", ready.median(), timesFloor(0.5))
}

func idle(b *bench) {
	const watch = 5 * time.Second
	servers, memory, cpu := b.launch(b.sides()[1:]...), map[side]footprint{}, figures{}
	time.Sleep(3 * time.Second) // until the first turn is in the search index
	for _, s := range servers {
		memory[s.side], cpu[s.side] = b.memory(s), b.cpu(s)
	}
	time.Sleep(watch)
	for _, s := range servers {
		cpu[s.side] = (b.cpu(s) - cpu[s.side]) / watch.Seconds()
	}
	b.memoryRows("Idle memory of the adapter", memory, atMost(28))
	b.row("Idle CPU of the adapter, ms per second", cpu, atMost(1))
}
