package main

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// cpu returns the milliseconds that the adapter has run. It reads the clocks that
// clock_getcpuclockid(3) names, which are finer than the ticks in /proc.
func (b *bench) cpu(s *server) (total float64) {
	for _, pid := range s.adapter {
		var ran unix.Timespec
		rig.Check(b, unix.ClockGettime(int32(^pid<<3|2), &ran))
		total += ms(time.Duration(ran.Nano()))
	}
	return total
}

// agentCPU returns the milliseconds that the agent has run, with the children that it has waited for.
func (b *bench) agentCPU(s *server) float64 {
	const msPerTick = 10
	stat := rig.ReadFile(b, fmt.Sprintf("/proc/%d/stat", s.agentPID))
	var user, system, childUser, childSystem float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(stat[strings.LastIndex(stat, ")"):])[12:], " "), &user, &system, &childUser, &childSystem)
	rig.Check(b, err)
	return (user + system + childUser + childSystem) * msPerTick
}

// A footprint is a proportional set size in MiB. What is not anonymous is mostly the binary's pages,
// which all its processes share and the kernel can drop.
type footprint struct{ total, anonymous float64 }

// memory returns the adapter's footprint.
func (b *bench) memory(s *server) (sum footprint) {
	for _, pid := range s.adapter {
		rollup := rig.ReadFile(b, fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		for field, into := range map[string]*float64{"\nPss:": &sum.total, "\nPss_Anon:": &sum.anonymous} {
			_, rest, _ := strings.Cut(rollup, field)
			var kib float64
			_, err := fmt.Sscan(rest, &kib)
			rig.Check(b, err)
			*into += kib / 1024
		}
	}
	return sum
}

// memoryRows prints footprints, with the goal for their totals.
func (b *bench) memoryRows(name string, footprints map[side]footprint, goal target) {
	total, anonymous := figures{}, figures{}
	for who, f := range footprints {
		total[who], anonymous[who] = f.total, f.anonymous
	}
	b.row(name+", MiB", total, goal)
	b.row("    of which anonymous, MiB", anonymous, target{})
}

// peak returns the most memory that the adapter had during work. Sampling disturbs: time nothing meanwhile.
func (b *bench) peak(s *server, work func()) (most footprint) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for tick, ended := time.Tick(50*time.Millisecond), false; !ended; {
		select {
		case <-done:
			ended = true
		case <-tick:
		}
		if now := b.memory(s); now.total > most.total {
			most = now
		}
	}
	return most
}

// A cost is the median time of some work, the adapter's CPU time for it, and the megabytes received.
type cost struct{ wall, cpu, received figures }

// cost races the servers at some work.
func (b *bench) cost(servers []*server, rounds int, work func(*server)) cost {
	cpu, received := samples{}, samples{}
	wall := b.race(servers, rounds, func(s *server) float64 {
		s.received.Store(0)
		before := b.cpu(s)
		took := timed(func() { work(s) })
		if s.side != floor {
			cpu.add(s.side, b.cpu(s)-before)
		}
		received.add(s.side, float64(s.received.Load())/1e6)
		return took
	})
	return cost{wall.median(), cpu.median(), received.median()}
}

// costRows prints a cost, with the goal for its time.
func (b *bench) costRows(name string, c cost, goal target) {
	b.row(name+", ms", c.wall, goal)
	b.row("  the adapter's CPU, ms", c.cpu, target{})
}
