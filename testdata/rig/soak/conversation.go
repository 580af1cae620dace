package main

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// A conversation is one context, whose every call picks a binding anew.
type conversation struct {
	*campaign
	all  []client
	last mark
	dice *rand.Rand
}

func newConversation(c *campaign, clients []client) *conversation {
	return &conversation{campaign: c, all: clients, last: mark{conversation: int(c.conversations.Add(1))}}
}

// hold plays a few scenes. Each has dice of its own, so that a fault in one changes no later one.
func (c *conversation) hold(stop *atomic.Bool) {
	scenes := []func(){
		c.plain, c.plain, c.plain, c.plain, c.plain, c.plain, c.queued, c.sentTwice, c.sentTwice,
		c.steered, c.steered, c.canceled, c.canceled, c.doomed, c.withCommand,
	}
	course := rand.New(rand.NewPCG(c.seed, uint64(c.last.conversation)))
	for range 1 + course.IntN(24) {
		c.dice = rand.New(rand.NewPCG(c.seed, course.Uint64()))
		if pick(course, scenes)(); stop.Load() {
			return
		}
	}
}

func pick[V any](dice *rand.Rand, from []V) V { return from[dice.IntN(len(from))] }

func (c *conversation) client() client { return pick(c.dice, c.all) }
func (c *conversation) toss() bool     { return c.dice.IntN(2) == 0 }

func (c *conversation) nextMark() mark {
	c.last.n++
	return c.last
}

// message returns one whose answer is a few words that hold its mark, and then the further steps.
func (c *conversation) message(m mark, steps ...string) (_ *a2a.Message, answer string) {
	words := fmt.Sprintf("stream %d %d %v_", 1+c.dice.IntN(8), c.dice.IntN(8), m)
	message := rig.Message(model.Steps(append([]string{words}, steps...)...)).Message
	message.ID, message.ContextID = m.String(), m.context()
	return message, model.Text(words)
}

// begin records a turn, which is not sent yet.
func (c *conversation) begin(t *turn, steps ...string) (message *a2a.Message, v *view) {
	t.mark = c.nextMark()
	message, t.answer = c.message(t.mark, steps...)
	c.add(func() { c.turns = append(c.turns, t) })
	return message, &view{sighting: sighting{turn: t.mark}}
}

// deliver sends a message in any of the ways, again and again until the host has it. Unless the
// sender may wait, it returns once there is a task.
func (c *conversation) deliver(message *a2a.Message, v *view, mayWait bool) {
	client, events := c.client(), 1
	if mayWait {
		events += c.dice.IntN(20)
	}
	if c.toss() {
		client.must(v, client.stream(message, events))
	} else {
		client.must(v, client.send(message, mayWait && c.toss()))
	}
}

// follow subscribes, now and then afresh, until the task ends or the condition holds.
func (c *conversation) follow(v *view, until func(*view) bool) {
	for deadline := time.Now().Add(rig.Patience); !v.state.Final() && (until == nil || !until(v)); {
		client := c.client()
		if client.try(v, client.subscribe(2+c.dice.IntN(20), until)) != nil {
			client.must(v, client.get)
		}
		if time.Now().After(deadline) {
			c.Fatalf("%v: task %s stays %s", v.turn, v.task, v.state)
		}
	}
}

// finish sees a turn to its end, and sometimes sends its message once more.
func (c *conversation) finish(message *a2a.Message, v *view) {
	c.follow(v, nil)
	if c.dice.IntN(8) == 0 {
		c.count("messages sent again")
		c.deliver(message, v, true)
	}
	c.ended.Add(1)
}

// dawdle lets the next call land anywhere in a turn: before its start, in its output, or at its end.
func (c *conversation) dawdle(v *view) {
	if c.toss() {
		c.follow(v, func(v *view) bool { return len(v.items) > 0 })
	}
	time.Sleep(time.Duration(c.dice.IntN(40)) * time.Millisecond)
}

func (c *conversation) complete(t *turn, steps ...string) {
	message, v := c.begin(t, steps...)
	c.deliver(message, v, true)
	c.finish(message, v)
}

func (c *conversation) plain() { c.complete(&turn{}) }

func (c *conversation) doomed() {
	c.complete(&turn{doomed: true}, pick(c.dice, []string{"fail server_error", "cut always"}))
}

func (c *conversation) queued() {
	first, v := c.begin(&turn{})
	c.deliver(first, v, false)
	pick(c.dice, []func(){c.plain, c.plain, c.canceled})()
	c.finish(first, v)
}

// together makes a call on two bindings at once.
func (c *conversation) together(v *view, do func(client, *view)) {
	c.count("messages sent again")
	other, copied := c.client(), *v
	var twin sync.WaitGroup
	twin.Go(func() { do(other, &copied) })
	do(c.client(), v)
	twin.Wait()
}

func (c *conversation) sentTwice() {
	message, v := c.begin(&turn{})
	c.together(v, func(client client, v *view) { client.must(v, client.send(message, true)) })
	c.finish(message, v)
}

// endless returns, half of the time, the step that keeps a turn from ending by itself.
func (c *conversation) endless() []string {
	return pick(c.dice, [][]string{nil, {"hang"}})
}

func (c *conversation) canceled() { c.cancel(c.endless(), c.dawdle) }

func (c *conversation) cancel(steps []string, wait func(*view)) {
	message, v := c.begin(&turn{canceled: true}, steps...)
	c.deliver(message, v, false)
	wait(v)
	client := c.client()
	_, _ = client.insist(v, client.cancel) // It is refused if the turn has ended.
	c.count("cancels")
	c.finish(message, v)
}

func (c *conversation) steered() {
	t := &turn{steer: &steer{}}
	message, v := c.begin(t, c.endless()...)
	c.deliver(message, v, false)
	c.dawdle(v)

	t.steer.mark = c.nextMark()
	nudge, _ := c.message(t.steer.mark)
	nudge.TaskID = a2a.TaskID(v.task)
	var accepted, unsure atomic.Bool
	c.together(v, func(client client, v *view) {
		if attempts, err := client.insist(v, client.send(nudge, false)); err == nil {
			accepted.Store(true)
		} else if attempts > 1 {
			unsure.Store(true)
		}
	})
	t.steer.accepted, t.steer.refused = accepted.Load(), !accepted.Load() && !unsure.Load()
	c.count("steers")
	c.finish(message, v)
}

func (c *conversation) withCommand() {
	if c.dice.IntN(4) > 0 {
		c.approved()
		return
	}
	c.cancel([]string{"exec sleep 300", "hang"}, func(v *view) {
		c.follow(v, func(v *view) bool { return len(v.items) > 1 })
	})
}

// approved answers two requests. Each reply is sent twice, and the first again while the second is open.
func (c *conversation) approved() {
	t := &turn{commands: []*command{{mark: c.nextMark()}, {mark: c.nextMark()}}}
	var steps []string
	for _, command := range t.commands {
		steps = append(steps, fmt.Sprintf("escalate echo %v >> %s", command.mark, c.commandLog))
	}
	message, v := c.begin(t, steps...)
	c.deliver(message, v, true)

	var earlier *a2a.Message
	answered := ""
	for _, command := range t.commands {
		c.follow(v, func(v *view) bool { return v.state == api.InputRequired && v.request != answered })
		if v.state.Final() {
			break
		}
		open := v.request
		if client := c.client(); earlier != nil {
			_, _ = client.insist(v, client.send(earlier, false))
			_, _ = client.insist(v, client.send(c.reply(v, "yes "+answered), false))
		}
		command.approved = c.toss()
		reply := c.reply(v, map[bool]string{true: "yes ", false: "no "}[command.approved]+open)
		c.together(v, func(client client, v *view) { _, _ = client.insist(v, client.send(reply, false)) })
		c.count("requests answered")
		earlier, answered = reply, open
	}
	c.finish(message, v)
}

func (c *conversation) reply(v *view, text string) *a2a.Message {
	message := rig.Message(text).Message
	message.TaskID = a2a.TaskID(v.task)
	return message
}
