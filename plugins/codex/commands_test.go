package codex

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// sleepers counts the sleep commands below the plugin.
func (a *agent) sleepers(t *testing.T) int {
	all, err := a.Tree().Processes(t.Context())
	rig.Check(t, err)
	return len(slices.DeleteFunc(all, func(p sandbox.Process) bool { return p.Name != "sleep" || p.MemoryBytes == 0 }))
}

func (t *turn) canceled() {
	t.chat.t.Helper()
	t.cancel()
	if err := t.end(); !errors.Is(err, context.Canceled) {
		t.chat.t.Fatalf("a canceled turn ended with %v", err)
	}
}

func TestCommandsEndWithTheirTurn(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	bystander := a.chat(t).send("gate end ~~ say unharmed")
	c := a.chat(t)

	for _, mode := range []option{writing, unbounded} {
		equal(t, c.say(background("sleep 600"), mode).only(executor.KindCommand).Status, executor.Interrupted)
		equal(t, a.sleepers(t), 0)

		turn := c.send("exec sleep 600", mode)
		rig.Wait(t, "the command", func() bool { return a.sleepers(t) == 1 })
		turn.canceled()
		equal(t, a.sleepers(t), 0)
	}
	c.say(background("trap '' TERM; sleep 600"), unbounded)
	equal(t, a.sleepers(t), 0)

	// The cancel meets each stage of the start, on new threads and on a loaded one.
	for i := range 24 {
		racer := c
		if i%4 == 0 {
			racer = a.chat(t)
		}
		turn := racer.send("exec sleep 600", unbounded)
		time.Sleep(time.Duration(i*i) * time.Millisecond / 4)
		turn.canceled()
		equal(t, a.sleepers(t), 0)
	}
	c.say("the history")
	contains(t, a.model.Last("the history").Users[0], "sleep 600")
	equal(t, a.sleepers(t), 0)

	a.model.Gate("end").Open()
	rig.Check(t, bystander.end())
	equal(t, bystander.Answer(), "unharmed")
}

func TestAScriptThatOutlivesItsTurn(t *testing.T) {
	t.Parallel()
	a := start(t, setup{})
	c := a.chat(t)
	leave := func(command string) {
		c.say("custom exec // @exec: {\"yield_time_ms\": 100}\nawait new Promise(r => setTimeout(r, 1000)); await tools.exec_command("+
			string(encode(map[string]string{"cmd": command}))+")", writing)
	}

	leave("sleep 600")
	turn := c.send("gate next", writing)
	turn.await(executor.KindCommand, "")
	a.model.Gate("next").Open()
	rig.Check(t, turn.end())
	equal(t, a.sleepers(t), 0)

	leave("sleep 0.5; touch late")
	c.say("stream 5 500")
	equal(t, exists(c.path("late")), false)
}

func TestKeptCommands(t *testing.T) {
	t.Parallel()
	a := start(t, setup{Config: executor.Config{KeepCommands: true}})
	c := a.chat(t)
	keep := func() {
		t.Helper()
		equal(t, c.say(background("sleep 600"), writing).only(executor.KindCommand).Status, executor.Background)
		rig.Wait(t, "the command", func() bool { return a.sleepers(t) == 1 })
	}

	keep()
	turn := c.send("exec sleep 600", writing)
	rig.Wait(t, "a second command", func() bool { return a.sleepers(t) == 2 })
	turn.canceled()
	equal(t, a.sleepers(t), 1)

	c.say(`call exec_command {"cmd":"sleep 600","yield_time_ms":250,"sandbox_permissions":"require_escalated","justification":"x"}`, writing, accepting)
	equal(t, a.sleepers(t), 1)

	c.say("narrower")
	equal(t, a.sleepers(t), 0)

	keep()
	c.release()
	equal(t, a.sleepers(t), 0)
}
