package main

import (
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func init() { register("observe", observe) }

// observe times how long after an A2A stream a waiting pillion_observe learns of the same news.
func observe(b *bench) {
	h := rig.StartHost(b, rig.Options{Model: b.model})
	client := h.Client(b)
	first := client.Ask(b, "hi")
	bridge := b.bridge(h)

	delays := samples{}
	for round := range b.rounds(40) {
		gate := fmt.Sprint("observe-", round)
		stream := client.Stream(b, model.Steps("gate "+gate, "say news", "next", "hang"), rig.After(first))
		rig.Receive(b, "the gate", b.model.Gate(gate).Reached())
		woken := make(chan time.Time, 1)
		go func() {
			var news struct{ Items []struct{ Text string } }
			bridge.call("pillion_observe", rig.Map{"taskId": stream.Task.ID, "waitSeconds": 50}, &news)
			if len(news.Items) != 1 || news.Items[0].Text != "news" {
				b.Fatalf("pillion_observe gave %v", news)
			}
			woken <- time.Now()
		}()
		rig.Wait(b, "the bridge's stream", func() bool {
			var status struct{ Streams int }
			h.Get(b, "/v1/status", &status)
			return status.Streams == 2
		})
		time.Sleep(30 * time.Millisecond)
		b.model.Gate(gate).Open()
		stream.Until(b, func(*a2a.Task) bool {
			update, ok := stream.Events[len(stream.Events)-1].(*a2a.TaskArtifactUpdateEvent)
			return ok && update.LastChunk
		})
		streamed := time.Now()
		delays.add(pillion, ms(rig.Receive(b, "pillion_observe", woken).Sub(streamed)))
		client.Cancel(b, stream.Task.ID)
		stream.Finish(b)
	}
	b.row("pillion_observe, behind the A2A stream, ms", delays.median(), atMost(5))
	b.row("pillion_observe, behind the A2A stream, p90, ms", delays.quantile(0.9), atMost(5))
}
