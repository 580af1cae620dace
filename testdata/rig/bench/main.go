// Command bench times Pillion beside Codex alone over stdio (the floor) and npm's codex-a2a (the
// peer), in one run, on Linux. All three run the pinned Codex read-only against the scripted model,
// with an empty HOME, and take turns, so that drift in the machine's speed hits each alike. Pillion
// has its default settings. It and the peer are called through a2a-go's stock client.
//
// A missed target is printed as missed; only a wrong answer fails the run.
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

	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// bench is what a case works with. What a case starts is stopped when it returns.
type bench struct {
	rig.T
	*table
	model *model.Server
	quick bool
}

var (
	cases = map[string]func(*bench){}
	// groups lists the npm groups to install first, since cases run without a network.
	groups = []string{"peer"}
)

func register(name string, run func(*bench)) { cases[name] = run }

func main() {
	names := flag.String("cases", strings.Join(slices.Sorted(maps.Keys(cases)), ","), "the cases to run")
	quick := flag.Bool("quick", false, "take one sample of each figure, to check that the cases work")
	flag.Parse()
	rig.Main(func(t rig.T) {
		selected := strings.Split(*names, ",")
		prepare(t, selected)
		if !loopbackOnly(t) && rerunIsolated(t) {
			return
		}
		b := bench{T: t, table: new(table), model: rig.Model(t), quick: *quick}
		t.Cleanup(func() { // so that a failure still shows what came before it
			fmt.Printf("\nCodex %s, %s, %d cores. Medians unless stated; memory is PSS.\n\n", manifest.Get().Version, runtime.Version(), runtime.NumCPU())
			b.print(os.Stdout)
		})
		for _, name := range selected {
			t.Logf("running %s", name)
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
			t.Fatalf("no case %q; there are %s", name, flag.Lookup("cases").DefValue)
		}
	}
	for _, group := range groups {
		rig.NPM(t, group)
	}
	rig.Codex(t)
	rig.Pillion(t)
}
