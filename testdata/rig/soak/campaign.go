package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

type campaign struct {
	rig.T
	*record
	host       *rig.Host
	commandLog string

	conversations, ended atomic.Int64
}

// run takes the baseline after a warm-up, and ends with turns that meet no fault, so that the last
// processes have had work in which to leak.
func run(t rig.T, s settings) *record {
	c := &campaign{T: t, record: &record{settings: s, actions: map[string]int{}}}
	c.start()
	began, stopListening := time.Now(), c.listenToModel()
	warmUp, calm := s.leastTurns/20, s.leastTurns/10

	c.converse(func() { c.awaitTurns(max(warmUp, s.clients)) })
	c.baseline = c.atRest(usage.idle)
	c.converse(func() {
		c.injectFaults(s.leastTurns - calm)
		c.awaitTurns(max(s.leastTurns, int(c.ended.Load())+calm))
	})
	c.final = c.atRest(func(u usage) bool { return len(u.beyond(c.baseline)) == 0 })

	stopListening()
	c.readStore()
	c.ran = marksIn(markPattern, rig.ReadFile(t, c.commandLog))
	c.took = time.Since(began)
	return c.record
}

func (c *campaign) start() {
	c.host = rig.NewHost(c, rig.Options{
		Env:    []string{"TMPDIR=" + rig.Dir(c)}, // for what killed processes leave there
		Config: rig.Map{"log": rig.Map{"level": "debug"}},
		Codex: rig.Map{
			"approvals": "ask", "idle_timeout": "500ms", "dispose_grace": "1s",
			"probe_timeout": c.silence.String(), "settings": rig.Map{"rpc_timeout": c.silence.String()},
		},
	})
	c.commandLog = rig.WriteFile(c, filepath.Join(c.host.Workspace, "commands"), "")
	// On a loopback address of its own, no other program takes the port while the host is down.
	pid := os.Getpid()
	c.host.Listen = fmt.Sprintf("127.%d.%d.%d:0", 1+pid>>16, pid>>8&255, pid&255)
	c.host.Start(c)
	c.host.Listen = strings.TrimPrefix(c.host.URL, "http://")
}

// converse keeps the clients at work until meanwhile returns. They then finish and disconnect.
func (c *campaign) converse(meanwhile func()) {
	rig.Scope(c.T, func(t rig.T) {
		var stop atomic.Bool
		var workers sync.WaitGroup
		for range c.clients {
			var clients []client
			for _, binding := range rig.Bindings {
				clients = append(clients, client{c, binding.Client(t, c.host.API), binding})
			}
			workers.Go(func() {
				for !stop.Load() {
					newConversation(c, clients).hold(&stop)
				}
			})
		}
		meanwhile()
		stop.Store(true)
		workers.Wait()
	})
}

// awaitTurns returns once that many turns have ended.
func (c *campaign) awaitTurns(n int) {
	for ended := c.ended.Load(); ended < int64(n); ended = c.ended.Load() {
		rig.Wait(c, "any turn to end", func() bool { return c.ended.Load() > ended })
	}
}

// listenToModel copies what matters of each request before the model forgets it.
func (c *campaign) listenToModel() (stop func()) {
	var last *byte
	catchUp := func() {
		all := c.host.Model.Requests("")
		known := slices.IndexFunc(all, func(r model.Request) bool { return &r.Body[0] == last })
		if known < 0 && last != nil {
			c.Fatalf("the model forgot requests before they were recorded")
		}
		for _, r := range all[known+1:] {
			last = &r.Body[0]
			c.requests = append(c.requests, summarize(r))
		}
	}
	stopped := make(chan struct{})
	var listener sync.WaitGroup
	listener.Go(func() {
		for tick := time.Tick(250 * time.Millisecond); ; catchUp() {
			select {
			case <-tick:
			case <-stopped:
				catchUp()
				return
			}
		}
	})
	return func() {
		close(stopped)
		listener.Wait()
	}
}

func summarize(r model.Request) request {
	body := string(r.Body)
	s := request{round: len(r.Outputs), answers: slices.Compact(marksIn(answerPattern, body)), all: slices.Compact(marksIn(markPattern, body))}
	for _, prompt := range r.Users {
		if marks := marksIn(markPattern, prompt); len(marks) > 0 {
			s.users = append(s.users, marks[0])
		}
	}
	return s
}
