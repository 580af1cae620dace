package main

import (
	"fmt"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() { register("attended", attended) }

// attended times what a person does in a turn. Only Pillion is measured.
func attended(b *bench) {
	client := rig.StartHost(b, rig.Options{Model: b.model, Codex: rig.Map{"approvals": "ask"}}).Client(b)
	first := client.Ask(b, "hi")
	measure := func(name string, rounds int, once func(round int) float64) {
		took := samples{}
		for round := range b.rounds(rounds) {
			took.add(pillion, once(round))
		}
		b.row(name, took.median(), target{})
	}

	measure("Approval, from the reply to the turn's end, ms", 15, func(int) float64 {
		task := client.Send(b, "escalate echo approved", rig.After(first))
		took := timed(func() { task = client.Ask(b, "yes", rig.On(task)) })
		if !strings.Contains(rig.Answer(task), "approved\n") {
			b.Fatalf("the approved command said %q", rig.Answer(task))
		}
		return took
	})

	measure("Steer, until it is accepted, ms", 15, func(round int) float64 {
		gate := fmt.Sprint("steer-", round)
		stream := client.Stream(b, model.Steps("say waiting", "gate "+gate), rig.After(first))
		stream.UntilText(b, "waiting")
		took := timed(func() { client.Send(b, "say steered", rig.On(stream.Task), rig.Immediately) })
		b.model.Gate(gate).Open()
		stream.UntilText(b, "steered")
		rig.WantState(b, stream.Finish(b), a2a.TaskStateCompleted)
		return took
	})

	image := rig.With(&a2a.Part{Content: a2a.Raw(rig.PNG(b, 5_000_000)), MediaType: "image/png"})
	measure("Turn with a 5 MB image, ms", 5, func(round int) float64 {
		prompt := fmt.Sprint("say image-", round)
		took := timed(func() { client.Ask(b, prompt, image) })
		if n := len(b.model.Last(prompt).Images); n != 1 {
			b.Fatalf("the model got %d images", n)
		}
		return took
	})
}
