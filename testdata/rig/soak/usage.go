package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/pillion-dev/pillion/testdata/rig"
)

// usage is what the host's tree holds, by the name of each figure.
type usage map[string]float64

const (
	processes  = "processes"
	goroutines = "host: goroutines"
	heapGoal   = "host: heap goal, MiB" // twice what the last collection kept
	streams    = "host: streams"
	storeFiles = "host: descriptors of the store"
	mebibyte   = 1 << 20
)

// allowance is the most that a figure may be, given its baseline. Memory is not returned to the byte,
// and Codex's own is only shown.
func allowance(name string, baseline float64) (most float64, judged bool) {
	switch {
	case strings.HasPrefix(name, string(rig.RoleAgent)):
		return 0, false
	case name == storeFiles:
		return 2*(1+4) + 1, true // two for the writer and each pooled reader, and the log's index
	case strings.HasSuffix(name, "MiB"):
		return 1.5*baseline + 4, true
	}
	return baseline, true
}

// beyond describes the figures that have not returned to the baseline.
func (u usage) beyond(baseline usage) (excess []string) {
	for _, name := range slices.Sorted(maps.Keys(u)) {
		if most, judged := allowance(name, baseline[name]); judged && u[name] > most {
			excess = append(excess, fmt.Sprintf("%s: %.0f, from %.0f", name, u[name], baseline[name]))
		}
	}
	return excess
}

// idle reports whether there is only the host, a keeper, the plugin and Codex.
func (u usage) idle() bool { return u[processes] == 4 && u[streams] == 0 }

// atRest returns the usage once it is as wanted and has stopped falling, or else the last one seen.
func (c *campaign) atRest(wanted func(usage) bool) (u usage) {
	for deadline := time.Now().Add(rig.Patience / 4); time.Now().Before(deadline); {
		time.Sleep(700 * time.Millisecond) // past idle_timeout
		before := u
		if u = c.measure(); wanted(u) && u[goroutines] == before[goroutines] {
			break
		}
	}
	return u
}

func (c *campaign) measure() usage {
	metrics := string(c.host.Do(c, "GET", "/metrics", nil).Body)
	metric := func(name string) (value float64) {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, &value); err != nil {
			c.Fatalf("reading %s from /metrics: %v", name, err)
		}
		return value
	}
	u := usage{goroutines: metric("go_goroutines"), streams: metric("pillion_streams"), heapGoal: metric("go_memstats_next_gc_bytes") / mebibyte}
	for _, p := range c.host.Tree() {
		u[processes]++
		inspected := &process.Process{Pid: int32(p.Pid)}
		if memory, err := inspected.MemoryInfo(); err == nil { // else it has just ended
			u[string(p.Role)+": resident, MiB"] += float64(memory.RSS) / mebibyte
		}
		files, _ := inspected.OpenFiles()
		for _, f := range files {
			if strings.HasPrefix(filepath.Base(f.Path), storeFile) {
				u[storeFiles]++
			} else {
				u[string(p.Role)+": descriptors"]++
			}
		}
	}
	return u
}
