package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
)

// report prints the figures, and fails for each promise that was broken.
func (r *record) report(t rig.T, out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\nSeed %d, Codex %s: %d turns in %d conversations and %d faults, in %v.\n",
		r.seed, manifest.Get().Version, len(r.turns), r.database.contexts, len(r.faults), r.took.Round(time.Second))
	table := func(title string, counts map[string]int) {
		fmt.Fprintf(w, "\n%s\n", title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(w, "  %s\t%d\n", name, counts[name])
		}
	}
	faults, ends := map[string]int{}, map[string]int{}
	for _, f := range r.faults {
		faults[f.name]++
	}
	for _, task := range r.stored {
		switch e := task.Turn.Error; {
		case e == nil:
			ends[string(task.State)]++
		case !r.metFault(task) && silence.MatchString(e.Message):
			ends["failed: a deadline passed, with no fault"]++
		default:
			ends["failed: "+string(e.Code)]++
		}
	}
	table("Faults", faults)
	table("Clients", r.actions)
	table("Tasks", ends)
	table("Evidence", map[string]int{"sightings by clients": len(r.sightings), "requests to the model": len(r.requests), "approved commands run": len(r.ran)})

	fmt.Fprintf(w, "\nAt rest\tbefore\tafter\n")
	for _, name := range slices.Sorted(maps.Keys(r.final)) {
		fmt.Fprintf(w, "  %s\t%.0f\t%.0f\n", name, r.baseline[name], r.final[name])
	}

	breaches, counts := r.check(), map[string]int{}
	for _, p := range promises {
		counts[string(p)] = len(breaches[p])
	}
	table("Breaches", counts)
	rig.Check(t, w.Flush())
	for _, p := range promises {
		for _, breach := range breaches[p][:min(10, len(breaches[p]))] {
			t.Errorf("Not so that %s: %s", p, breach)
		}
	}
}
