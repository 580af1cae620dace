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

// memory returns the adapter's proportional set size in MiB.
func (b *bench) memory(s *server) (total float64) {
	for _, pid := range s.adapter {
		_, rest, _ := strings.Cut(rig.ReadFile(b, fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "\nPss:")
		var kib float64
		_, err := fmt.Sscan(rest, &kib)
		rig.Check(b, err)
		total += kib / 1024
	}
	return total
}

// peak returns the most memory that the adapter had during work. Sampling disturbs: time nothing meanwhile.
func (b *bench) peak(s *server, work func()) (most float64) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-done:
			return max(most, b.memory(s))
		case <-tick:
			most = max(most, b.memory(s))
		}
	}
}
