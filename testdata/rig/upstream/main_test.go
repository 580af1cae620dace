package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pillion-dev/pillion/sandbox"
	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// ran returns a run whose tests are written NAME:OUTCOME, and which ended as go test would.
func ran(tests string, err error) suite {
	var events []byte
	for test := range strings.FieldsSeq(tests) {
		name, outcome, _ := strings.Cut(test, ":")
		events = fmt.Appendf(events, `{"Action":"run","Test":%q}`+"\n"+`{"Action":%q,"Test":%[1]q}`+"\n", name, outcome)
	}
	if err == nil && strings.Contains(tests, ":fail") {
		err = &sandbox.ExitError{}
	}
	return readSuite("1.0.0", events, err)
}

func TestJudge(t *testing.T) {
	const all = "A:pass B:pass B/x:pass"
	good := ran(all, nil)
	for name, c := range map[string]struct {
		control, candidate suite
		code               int
		reason             string
	}{
		"both pass":                     {good, good, 0, "all 3 tests"},
		"a test fails":                  {good, ran("A:fail B:pass B/x:pass", nil), 1, "failed: A"},
		"it fails before its subtest":   {good, ran("A:pass B:fail", nil), 1, "failed: B"},
		"the control fails":             {ran("A:fail B:pass B/x:pass", nil), good, 2, "control, these tests failed: A"},
		"both fail":                     {ran("A:fail", nil), ran("A:fail", nil), 2, "control"},
		"the control skips":             {ran("A:skip", nil), ran("A:pass", nil), 2, "skipped: A"},
		"the candidate skips and fails": {good, ran("A:fail B:pass B/x:skip", nil), 2, "skipped: B/x"},
		"a test is missing":             {good, ran("A:pass B:pass", nil), 2, "had B/x"},
		"one is missing, and one fails": {good, ran("A:fail", nil), 2, "had B"},
		"a test is extra":               {good, ran(all+" C:pass", nil), 2, "had C"},
		"no tests":                      {ran("", nil), ran("", nil), 2, "no test ran"},
		"a test never ends":             {good, ran("A:fail B:pause B/x:pass", nil), 2, "never ended: B"},
		"time runs out after a failure": {good, ran("A:fail B:pass B/x:pass", errDeadline), 2, "time ran out"},
		"go test fails and no test did": {good, ran(all, &sandbox.ExitError{}), 2, "candidate"},
	} {
		if v, reason := judge(c.control, c.candidate); exitCodes[v] != c.code || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: %s (%s), want the code %d and %q", name, v, reason, c.code, c.reason)
		}
	}
}

func TestADeadlineEndsAStep(t *testing.T) {
	if _, err := (tree{".", 50 * time.Millisecond}).run(t.Context(), "", "sleep", "600"); !errors.Is(err, errDeadline) {
		t.Errorf("it ended with %v", err)
	}
}

func TestACheckThatCannotRunReplacesTheLastVerdict(t *testing.T) {
	out := rig.Dir(t)
	file := rig.WriteFile(t, out+"/result.json", `{"verdict":"compatible"}`)
	t.Setenv("PATH", out)
	code, err := tree{".", time.Minute}.check(t.Context(), "", out)
	rig.Check(t, err)
	var r result
	rig.Check(t, json.Unmarshal([]byte(rig.ReadFile(t, file)), &r))
	if code != 2 || r.ExitCode != 2 || r.Verdict != inconclusive || !strings.Contains(rig.ReadFile(t, out+"/report.md"), "npm") {
		t.Errorf("got the code %d and %+v", code, r)
	}
}

func TestMakePassesOnTheExitCode(t *testing.T) {
	for want := range 3 {
		cmd := rig.Command(t, "make", "codex-upstream-check", fmt.Sprintf("upstream=exit %d;:", want))
		cmd.Dir = rig.Root(t)
		if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("make ended with %v, want %d\n%s", err, want, out)
		}
	}
}

func TestDiff(t *testing.T) {
	got := diff("a.x string\nb string\nc string\n", "a.x integer\nb string\nx string\n")
	if want := []string{"-a.x string", "+a.x integer", "-c string", "+x string"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAdoptIsWholeOrNothing(t *testing.T) {
	from, to := rig.Dir(t), rig.Dir(t)
	state := func() (all string) {
		files, _ := filepath.Glob(to + "/*")
		for _, file := range files {
			all += rig.ReadFile(t, file) + ";"
		}
		return all
	}
	rig.WriteFile(t, to+"/a", "old")
	rig.WriteFile(t, to+"/b", "old")
	rig.WriteFile(t, from+"/a", "new")
	if err := adopt(from, to, "a", "b"); err == nil || state() != "old;old;" {
		t.Errorf("without the second file: %v, %s", err, state())
	}
	rig.WriteFile(t, from+"/b", "new")
	if err := adopt(from, to, "a", "b"); err != nil || state() != "new;new;" {
		t.Errorf("with both: %v, %s", err, state())
	}
}
