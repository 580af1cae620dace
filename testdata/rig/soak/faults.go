package main

import (
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// A cause is one kind of fault. Its inject returns when the fault is over.
type cause struct {
	name     string
	inject   func(*campaign, *rand.Rand)
	relaunch bool // it ends the host
	harmless bool
	sudden   bool // it may follow the last fault at once, in the middle of the recovery
}

var causes = []cause{
	{name: "host killed", inject: (*campaign).killHost, relaunch: true, sudden: true},
	{name: "host stopped", inject: func(c *campaign, _ *rand.Rand) { c.host.Restart(c) }, relaunch: true, sudden: true},
	{name: "host paused", inject: (*campaign).pauseHost},
	{name: "plugin killed", inject: hit(rig.RolePlugin, syscall.SIGKILL), sudden: true},
	{name: "plugin frozen", inject: hit(rig.RolePlugin, syscall.SIGSTOP)},
	{name: "Codex killed", inject: hit(rig.RoleAgent, syscall.SIGKILL), sudden: true},
	{name: "Codex frozen", inject: hit(rig.RoleAgent, syscall.SIGSTOP)},
	{name: "executor reconfigured", inject: (*campaign).reconfigure, harmless: true, sudden: true},
	{name: "configuration broken", inject: (*campaign).breakConfiguration, harmless: true, sudden: true},
}

// schedule deals out the causes evenly. Those that end the host come in the first two thirds, since a
// new launch would hide what the last one leaked.
func schedule(dice *rand.Rand, n int) []cause {
	var relaunches, others []cause
	for i := range n {
		if c := causes[i%len(causes)]; c.relaunch {
			relaunches = append(relaunches, c)
		} else {
			others = append(others, c)
		}
	}
	shuffle := func(all []cause) { dice.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] }) }
	shuffle(others)
	all := slices.Concat(relaunches, others)
	shuffle(all[:n-n/3])
	return all
}

// injectFaults spreads the faults over the turns from now until that many have ended.
func (c *campaign) injectFaults(until int) {
	dice, first := rand.New(rand.NewPCG(c.seed, 0)), int(c.ended.Load())
	for i, cause := range schedule(dice, c.faultCount) {
		if !cause.sudden || dice.IntN(5) > 0 {
			// More turns than the last fault can have ended, so that new ones are running.
			c.awaitTurns(max(first+(until-first)*(i+1)/c.faultCount, int(c.ended.Load())+c.clients+1))
		}
		time.Sleep(time.Duration(dice.IntN(100)) * time.Millisecond)
		from := time.Now()
		cause.inject(c, rand.New(rand.NewPCG(c.seed, dice.Uint64())))
		c.faults = append(c.faults, fault{cause.name, cause.harmless, from, time.Now()})
		if (i+1)%20 == 0 {
			c.Logf("%d faults, %d turns", i+1, c.ended.Load())
		}
	}
}

func (c *campaign) killHost(*rand.Rand) {
	tree := c.host.Tree()
	c.host.Kill(c)
	c.host.Start(c) // at once, as a service manager would
	c.awaitEnd(tree)
}

// pauseHost is a laptop's sleep, shorter or longer than the timeouts.
func (c *campaign) pauseHost(dice *rand.Rand) {
	host := c.host.Process(c, rig.RoleHost)
	rig.Check(c, host.Signal(syscall.SIGSTOP))
	time.Sleep(time.Duration(dice.Float64() * 1.2 * float64(c.silence)))
	rig.Check(c, host.Signal(syscall.SIGCONT))
}

// hit signals a process, and leaves it to Pillion to end it and all below it.
func hit(role rig.Role, signal syscall.Signal) func(*campaign, *rand.Rand) {
	return func(c *campaign, dice *rand.Rand) {
		var tree []rig.Process
		rig.Wait(c, "a live "+string(role), func() bool {
			victims := slices.DeleteFunc(c.host.Processes(role), func(p rig.Process) bool {
				return role == rig.RoleAgent && !strings.Contains(p.Line, " app-server")
			})
			if len(victims) == 0 {
				return false
			}
			victim := pick(dice, victims) // After a reload there are two.
			tree = rig.Tree(victim.Pid)
			return victim.Signal(signal) == nil
		})
		c.awaitEnd(tree)
	}
}

func (c *campaign) awaitEnd(tree []rig.Process) {
	for _, p := range rig.Survivors(tree, rig.Patience) {
		c.Errorf("%v was left running", p)
		_ = p.Kill()
	}
}

// reconfigure changes what makes the executor need a new process.
func (c *campaign) reconfigure(dice *rand.Rand) {
	name := time.Duration(dice.Int64()).String()
	c.host.Configure(c, rig.Map{"executors": rig.Map{rig.CodexID: rig.Map{"display_name": name, "env": rig.Map{"EDITION": name}}}})
	rig.Wait(c, "the reload", func() bool { return strings.Contains(string(c.host.Do(c, "GET", "/v1/catalog", nil).Body), name) })
}

func (c *campaign) breakConfiguration(*rand.Rand) {
	await := func(broken bool) {
		rig.Wait(c, "the host to read its configuration", func() bool {
			var status api.HostStatus
			c.host.Owner.Get(c, "/v1/status", &status)
			return status.ConfigError != "" == broken
		})
	}
	rig.WriteFile(c, c.host.ConfigFile, "executors: [")
	await(true)
	c.host.Configure(c, nil)
	await(false)
}
