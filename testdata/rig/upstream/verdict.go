package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/sandbox"
)

type verdict string

const (
	compatible   verdict = "compatible"
	regression   verdict = "regression"
	inconclusive verdict = "inconclusive"
)

var exitCodes = map[verdict]int{compatible: 0, regression: 1, inconclusive: 2}

// A suite is one run of the native tests.
type suite struct {
	Version string            `json:"version"`
	Tests   map[string]string `json:"tests"`           // pass, fail, skip, or run if it never ended
	Fault   string            `json:"fault,omitempty"` // what went wrong other than a test
	log     string
}

// readSuite reads the output of go test -json, and how it ended.
func readSuite(version string, events []byte, err error) suite {
	s := suite{Version: version, Tests: map[string]string{}}
	var log strings.Builder
	for line := range bytes.Lines(events) {
		var e struct{ Action, Test, Output string }
		if json.Unmarshal(line, &e) != nil {
			e.Output = string(line)
		}
		log.WriteString(e.Output)
		if e.Test != "" && slices.Contains([]string{"run", "pass", "fail", "skip"}, e.Action) {
			s.Tests[e.Test] = e.Action
		}
	}
	s.log = log.String()
	if _, exited := errors.AsType[*sandbox.ExitError](err); err != nil && (!exited || s.with("fail") == nil) {
		s.Fault = err.Error()
	}
	return s
}

func (s suite) with(outcome string) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Tests)) {
		if s.Tests[name] == outcome {
			names = append(names, name)
		}
	}
	return names
}

// doubt says why the run is not a whole one, if it is not.
func (s suite) doubt() string {
	switch {
	case s.Fault != "":
		return s.Fault
	case len(s.Tests) == 0:
		return "no test ran"
	case s.with("run") != nil:
		return "these tests never ended: " + strings.Join(s.with("run"), ", ")
	case s.with("skip") != nil:
		return "these tests were skipped: " + strings.Join(s.with("skip"), ", ")
	}
	return ""
}

// trouble says why the run is not a whole one that passed, if it is not.
func (s suite) trouble() string {
	if failed := s.with("fail"); s.doubt() == "" && failed != nil {
		return "these tests failed: " + strings.Join(failed, ", ")
	}
	return s.doubt()
}

// lacks returns the other run's tests that this one did not have. A test that failed may have ended
// before its subtests, so those do not count.
func (s suite) lacks(other suite) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(other.Tests)) {
		if top, _, _ := strings.Cut(name, "/"); s.Tests[name] == "" && s.Tests[top] != "fail" {
			names = append(names, name)
		}
	}
	return names
}

// judge blames the candidate only if the control passed, and both ran the same tests to their end.
func judge(control, candidate suite) (_ verdict, reason string) {
	differing := append(candidate.lacks(control), control.lacks(candidate)...)
	switch {
	case control.trouble() != "":
		return inconclusive, "on the control, " + control.trouble()
	case candidate.doubt() != "":
		return inconclusive, "on the candidate, " + candidate.doubt()
	case differing != nil:
		return inconclusive, "only one of the runs had " + strings.Join(differing, ", ")
	case candidate.trouble() != "":
		return regression, "on the candidate, " + candidate.trouble()
	}
	return compatible, fmt.Sprintf("all %d tests passed on both", len(candidate.Tests))
}
