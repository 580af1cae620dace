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
	memory, cpu := map[side]footprint{}, figures{}
	seconds := b.rounds(3)
	for _, s := range b.launch(b.sides()[1:]...) {
		memory[s.side] = b.memory(s)
		before := b.cpu(s)
		time.Sleep(time.Duration(seconds) * time.Second)
		cpu[s.side] = (b.cpu(s) - before) / float64(seconds)
	}
	b.memoryRows("Idle memory of the adapter", memory, atMost(28))
	b.row("Idle CPU of the adapter, ms per second", cpu, atMost(1))
}
