package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pillion-dev/pillion/testdata/rig"
)

func TestBenchPrintsFiguresAndVerdicts(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), rig.Build(t, "./testdata/rig/bench"), "-quick", "-cases", "warm").CombinedOutput()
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
		var rows table
		if rows.row("case", c.figures, c.goal); !strings.HasSuffix(rows.lines[0], "\t"+c.want) {
			t.Errorf("got %q, want %s", rows.lines[0], c.want)
		}
	}
}
