// Command soak runs a campaign of faults against the built binary and the real Codex, on Linux.
//
// Clients on every binding hold conversations (conversation.go), while the host, the plugin and
// Codex are killed or frozen and the configuration is reloaded (faults.go). What the clients, the
// model and the store each saw goes into one record (record.go), which is judged at the end
// (check.go). The seed fixes the faults and the course of each conversation, but not their timing.
package main

import (
	"flag"
	"os"
	"sync/atomic"
	"time"

	"github.com/pillion-dev/pillion/testdata/rig"
)

type settings struct {
	seed                            uint64
	leastTurns, faultCount, clients int
	silence                         time.Duration
}

func main() {
	var s settings
	flag.Uint64Var(&s.seed, "seed", 1, "fixes the faults and the conversations")
	flag.IntVar(&s.leastTurns, "turns", 5000, "the least number of turns")
	flag.IntVar(&s.faultCount, "faults", 200, "the number of faults")
	flag.IntVar(&s.clients, "clients", 8, "the number of conversations at a time")
	flag.DurationVar(&s.silence, "silence", 2*time.Second, "probe_timeout and rpc_timeout; raise it on a busy machine")
	flag.Parse()
	rig.Main(func(t rig.T) {
		if s.leastTurns < 1 || s.clients < 1 || s.faultCount < 0 || s.silence <= 0 {
			t.Fatalf("-turns, -clients and -silence must be above zero, and -faults not below it")
		}
		var judged atomic.Bool
		t.Cleanup(func() {
			if !judged.Load() {
				t.Errorf("The campaign was cut short, so nothing was checked.")
			}
		})
		run(t, s).report(t, os.Stdout)
		judged.Store(true)
	})
}
