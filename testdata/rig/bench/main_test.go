package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// asProgram makes the test binary the benchmark, which spares linking a second one.
const asProgram = "BENCH_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

func TestBenchPrintsFiguresAndVerdicts(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-quick", "-cases", "warm")
	cmd.Env = append(os.Environ(), asProgram+"=1")
	out, err := cmd.CombinedOutput()
	row := regexp.MustCompile(`Turn in an existing context, ms +[\d.]+ +[\d.]+ .* 1.05x floor +(met|MISSED)`)
	if err != nil || !row.Match(out) {
		t.Errorf("error %v, output:\n%s", err, out)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		figures figures
		goal    target
		want    string
	}{
		{figures{floor: 100, pillion: 104}, timesFloor(1.05), "met"},
		{figures{floor: 100, pillion: 106}, timesFloor(1.05), "MISSED"},
		{figures{floor: 9, pillion: 12}, floorPlus(3), "met"},
		{figures{floor: 9, pillion: 12.1}, floorPlus(3), "MISSED"},
		{figures{pillion: 29}, atMost(28), "MISSED"},
		{figures{floor: 1}, atMost(28), "MISSED"},
	} {
		var out strings.Builder
		table{&out}.row("case", c.figures, c.goal)
		if !strings.HasSuffix(out.String(), " "+c.want+"\n") {
			t.Errorf("got %q, want %s", &out, c.want)
		}
	}
}
