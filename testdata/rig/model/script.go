package model

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The separators mean nothing to a shell, so commands need no quoting.
const (
	then = " ~~ "
	also = " ~+ "
)

// Steps returns the script that takes these steps in order, in one turn.
func Steps(steps ...string) string { return strings.Join(steps, then) }

// Together returns the step that makes these tool calls in parallel.
func Together(calls ...string) string { return strings.Join(calls, also) }

// Text returns what a script's say, stream, unicode and fill steps add up to.
func Text(script string) string {
	var text strings.Builder
	for _, s := range parse(script, then) {
		if deltas := s.deltas(); deltas != nil {
			for d := range deltas {
				text.WriteString(d)
			}
		}
	}
	return text.String()
}

type step struct{ verb, rest string }

func parse(script, separator string) []step {
	var steps []step
	for s := range strings.SplitSeq(script, separator) {
		verb, rest, _ := strings.Cut(s, " ")
		steps = append(steps, step{verb, rest})
	}
	return steps
}

func (s step) String() string { return strings.TrimSpace(s.verb + " " + s.rest) }

// calls returns the step's tool calls, if it is that kind of step.
func (s step) calls() []step {
	if !slices.Contains([]string{"exec", "escalate", "patch", "call", "custom"}, s.verb) {
		return nil
	}
	return parse(s.String(), also)
}

// function returns the call that the step makes of an agent with these tools for commands and new files.
func (s step) function(shell, write, pathKey string) (name, arguments string) {
	switch s.verb {
	case "exec", "escalate":
		return shell, encode(object{"command": s.rest, "description": "scripted command"})
	case "patch":
		return write, encode(object{pathKey: s.rest, "content": "patched\n"})
	}
	name, arguments, _ = strings.Cut(s.rest, " ")
	return name, arguments
}

// arg returns the i-th word after the verb, or "".
func (s step) arg(i int) string {
	if words := strings.Fields(s.rest); i < len(words) {
		return words[i]
	}
	return ""
}

// number returns the i-th word after the verb as a number, or 0.
func (s step) number(i int) int {
	n, _ := strconv.Atoi(s.arg(i))
	return n
}

// deltas returns the step's text, if it is that kind of step.
func (s step) deltas() iter.Seq[string] {
	const chunk = 32 << 10
	count := s.number(0)
	var delta func(i int) string
	switch s.verb {
	case "say":
		count, delta = 1, func(int) string { return s.rest }
	case "stream":
		prefix := "w"
		if s.arg(2) != "" {
			prefix = s.arg(2)
		}
		delta = func(i int) string { return fmt.Sprintf("%s%06d ", prefix, i) }
	case "unicode":
		delta = func(i int) string { return fmt.Sprintf("é語🏍%06d ", i) }
	case "fill":
		size := count
		count = (size + chunk - 1) / chunk
		delta = func(i int) string { return strings.Repeat("filling ", chunk/8)[:min(chunk, size-i*chunk)] }
	case "stamp":
		delta = func(int) string { return fmt.Sprintf("%d ", time.Now().UnixNano()) }
	default:
		return nil
	}
	return func(yield func(string) bool) {
		for i := range count {
			if !yield(delta(i)) {
				return
			}
		}
	}
}

// pause returns the wait after each of the step's deltas.
func (s step) pause() time.Duration {
	if s.verb == "say" {
		return 0
	}
	return time.Duration(s.number(1)) * time.Millisecond
}

// remaining returns the steps left once the agent has returned these tool outputs.
func remaining(script string, outputs []string) []step {
	steps := parse(script, then)
	for answered := 0; answered < len(outputs) && len(steps) > 0; steps = steps[1:] {
		answered += len(steps[0].calls())
	}
	if len(steps) == 0 {
		return []step{{"say", "tool said: " + strings.Join(outputs, "\n")}}
	}
	switch steps[len(steps)-1].verb {
	case "think":
		return append(steps, step{"say", "thought"})
	case "search":
		return append(steps, step{"say", "found"})
	}
	return steps
}
