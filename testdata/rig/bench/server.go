package main

import (
	"os/exec"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// A server is one launch of a side.
type server struct {
	agent
	side side
	// host is set for Pillion.
	host *rig.Host
	// workspace is where the turns of the floor and Pillion run.
	workspace string
	// adapter lists the processes between the client and Codex.
	adapter []int
	// agentPID is the agent's process, for the floor and Pillion.
	agentPID int
	// received counts the bytes of responses.
	received atomic.Int64
	// ready is the time from launch to the card, or to the floor's handshake; answered, to the first answer.
	ready, answered time.Duration
	// conversation has had that one turn.
	conversation string
}

// sides returns those that can run here.
func (b *bench) sides() []side {
	if loopbackOnly(b) {
		return []side{floor, pillion, peer}
	}
	return []side{floor, pillion}
}

// A setup prepares a server, and returns the function that starts it.
type setup func(*server) func()

// launch boots the sides, each with Codex.
func (b *bench) launch(sides ...side) []*server {
	var servers []*server
	for _, who := range sides {
		servers = append(servers, b.boot(who, [...]setup{floor: b.floor, pillion: b.pillion(rig.Options{}), peer: b.peer}[who]))
	}
	return servers
}

// boot starts a server, and returns once it has answered a turn and finished the work that follows it.
func (b *bench) boot(who side, prepare setup) *server {
	s := &server{side: who}
	start := prepare(s)
	begin := time.Now()
	start()
	s.ready = time.Since(begin)
	s.conversation = b.ask(s.agent, "", "hi", "echo: hi").conversation
	s.answered = time.Since(begin)
	time.Sleep(500 * time.Millisecond)
	if s.host != nil {
		for _, p := range s.host.Tree() {
			switch p.Role {
			case rig.RoleHost, rig.RoleKeeper, rig.RolePlugin:
				s.adapter = append(s.adapter, p.Pid)
			case rig.RoleAgent:
				s.agentPID = p.Pid
			default:
			}
		}
	}
	return s
}

// codexCommand returns a command whose Codex has a home and a workspace of its own.
func (b *bench) codexCommand(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir, cmd.Env = rig.Dir(b), append(cmd.Env, "CODEX_HOME="+rig.CodexHome(b, b.model))
	return cmd
}

// start starts a command whose whole tree is killed when the case ends.
func (b *bench) start(cmd *exec.Cmd) {
	rig.Check(b, cmd.Start())
	b.Cleanup(func() {
		tree := rig.Tree(cmd.Process.Pid)
		for _, p := range tree {
			_ = p.Kill() // it may have ended with its parent
		}
		_ = cmd.Wait() // killed
		rig.Survivors(tree, rig.Patience)
	})
}

// rounds returns how many samples to take.
func (b *bench) rounds(n int) int {
	if b.quick {
		return 1
	}
	return n
}

// race measures each server in turn, n times over, reversing their order each round.
func (b *bench) race(servers []*server, n int, measure func(*server) float64) samples {
	all, order := samples{}, slices.Clone(servers)
	for range b.rounds(n) {
		for _, s := range order {
			// What one side does after its answer must not be charged to the next.
			time.Sleep(30 * time.Millisecond)
			all.add(s.side, measure(s))
		}
		slices.Reverse(order)
	}
	return all
}
