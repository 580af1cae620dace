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
	register("cancel", cancelling)
}

func warm(b *bench) {
	turns := map[side]int{}
	took := b.race(b.launch(b.sides()...), 41, func(s *server) float64 {
		// The model's count of user messages proves which conversation the turn ran in.
		turns[s.side]++
		want := fmt.Sprint(" users=", 1+turns[s.side])
		return timed(func() { b.ask(s.agent, s.conversation, "again", want) })
	})
	b.row("Turn in an existing context, ms", took.median(), timesFloor(1.05))
}

func fresh(b *bench) {
	took := b.race(b.launch(b.sides()...), 41, func(s *server) float64 {
		return timed(func() { b.ask(s.agent, "", "hi", " users=1") })
	})
	b.row("Turn in a new context, ms", took.median(), timesFloor(1.05))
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
