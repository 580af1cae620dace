package main

import (
	"fmt"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() {
	register("bindings", bindings)
	register("subscribers", subscribers)
}

// bindings times each binding and version of A2A on one host, beside the floor.
func bindings(b *bench) {
	servers := b.launch(floor, pillion)
	ours := servers[1]
	for _, binding := range rig.Bindings {
		client := binding.Client(b, ours.host.API)
		ours.agent = stock{client.Client}
		turn := func(prompt, want string) func(*server) float64 {
			return func(s *server) float64 { return timed(func() { b.ask(s.agent, "", prompt, want) }) }
		}
		const deltas = "stream 5000"
		b.row(fmt.Sprintf("%s: a new context's turn, ms", binding), b.race(servers, 20, turn("hi", "echo: hi")).median(), timesFloor(1.05))
		b.row(fmt.Sprintf("%s: 5,000 deltas, ms", binding), b.race(servers, 5, turn(deltas, model.Text(deltas))).median(), timesFloor(1.1))

		task, took := client.Ask(b, "stream 500"), samples{}
		for range b.rounds(200) {
			var got *a2a.Task
			took.add(pillion, timed(func() { got = client.Task(b, task.ID) }))
			if rig.Answer(got) != model.Text("stream 500") {
				b.Fatalf("%s: GetTask gave %.200q", binding, rig.Answer(got))
			}
		}
		b.row(fmt.Sprintf("%s: GetTask, ms", binding), took.median(), target{})
	}
}

// subscribers times a stream from its first delta until the last of its readers has all of it.
func subscribers(b *bench) {
	client := b.launch(pillion)[0].host.Client(b)
	for _, readers := range []int{1, 100} {
		took := samples{}
		for round := range b.rounds(5) {
			gate := fmt.Sprint("subscribers-", readers, "-", round)
			script := model.Steps("gate "+gate, "stream 500 2")
			task := client.Send(b, script, rig.Immediately)
			var reading sync.WaitGroup
			for range readers {
				stream := client.Subscribe(b, task.ID)
				reading.Go(func() {
					if got := rig.Answer(stream.Finish(b)); got != model.Text(script) {
						b.Errorf("a subscriber got %.200q", got)
					}
				})
			}
			rig.Receive(b, "the turn to reach the model", b.model.Gate(gate).Reached())
			took.add(pillion, timed(func() {
				b.model.Gate(gate).Open()
				reading.Wait()
			}))
		}
		b.row(fmt.Sprintf("500 deltas 2 ms apart, subscribers: %d, ms", readers), took.median(), target{})
	}
}
