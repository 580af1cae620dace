// Command bench times Pillion beside Codex alone over stdio (the floor) and npm's codex-a2a (the
// peer), in one run, on Linux. All three run the pinned Codex read-only against the scripted model,
// with an empty HOME, and take turns, so that drift in the machine's speed hits each alike. Pillion
// has its default settings. It and the peer are called through a2a-go's stock client.
//
// A missed target is printed as missed; only a wrong answer fails the run. The slow cases run
// apart, with -wide.
//
// To add a case, call register from the init function of a new file: see turns.go.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/plugins"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// bench is what a case works with. What a case starts is stopped when it returns.
type bench struct {
	rig.T
	table
	model *model.Server
	quick bool
}

var (
	cases = map[string]func(*bench){}
	// wide lists the cases that -wide runs in place of the others.
	wide = []string{"console-open", "gemini", "opencode", "wide-contexts", "wide-deltas", "wide-history", "wide-memory", "wide-output"}
	// groups gives the npm groups that a case needs installed first, since it runs without a network.
	groups = map[string][]string{}
)

func register(name string, run func(*bench)) { cases[name] = run }

func caseNames() []string { return slices.Sorted(maps.Keys(cases)) }

func main() {
	plugins.Main() // for the host that runs in this process
	names := flag.String("cases", "", "run only these, of "+strings.Join(caseNames(), ","))
	slow := flag.Bool("wide", false, "run the slow cases in place of the others: "+strings.Join(wide, ","))
	quick := flag.Bool("quick", false, "take one sample of each figure, and shrink the wide inputs, to check that the cases work")
	flag.Parse()
	selected := slices.DeleteFunc(caseNames(), func(name string) bool { return slices.Contains(wide, name) != *slow })
	if *names != "" {
		selected = strings.Split(*names, ",")
	}
	rig.Main(func(t rig.T) {
		prepare(t, selected)
		if !loopbackOnly(t) && rerunIsolated(t) {
			return
		}
		fmt.Printf("Codex %s, %s, %d cores. Medians unless stated; memory is PSS.\n\n", manifest.Get().Version, runtime.Version(), runtime.NumCPU())
		b := bench{T: t, table: table{os.Stdout}, model: rig.Model(t), quick: *quick}
		b.head()
		for _, name := range selected {
			fmt.Printf("\n[%s]\n", name)
			b.scope(cases[name])
		}
	})
}

// scope runs part of the benchmark, and then stops what that started.
func (b *bench) scope(run func(*bench)) {
	rig.Scope(b.T, func(t rig.T) {
		inner := *b
		inner.T = t
		run(&inner)
	})
}

// prepare fetches and builds while there is a network.
func prepare(t rig.T, selected []string) {
	if runtime.GOOS != "linux" {
		t.Fatalf("the benchmark reads /proc, so it runs on Linux only")
	}
	for _, name := range selected {
		if cases[name] == nil {
			t.Fatalf("no case %q; there are %s", name, strings.Join(caseNames(), ","))
		}
		for _, group := range groups[name] {
			rig.NPM(t, group)
		}
	}
	rig.NPM(t, "peer")
	rig.Codex(t)
	rig.Pillion(t)
}
