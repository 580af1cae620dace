package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// An Error is one mistake in a configuration.
type Error struct {
	Where   string // a file, variable or flag, if known
	Key     string // such as executors.mine.sandbox
	Problem string
}

func (e *Error) Error() string {
	parts := slices.DeleteFunc([]string{e.Where, e.Key, e.Problem}, func(s string) bool { return s == "" })
	return strings.Join(parts, ": ")
}

// problems collects mistakes, so that one run reports them all.
type problems []*Error

func (p *problems) add(key, format string, args ...any) {
	*p = append(*p, &Error{Key: key, Problem: fmt.Sprintf(format, args...)})
}

func (p problems) errors() []error {
	errs := make([]error, len(p))
	for i, e := range p {
		errs[i] = e
	}
	return errs
}

// unknownKey is the problem with a key that is none of the valid ones.
func unknownKey(key string, valid []string) string {
	best, distance := nearest(key, valid)
	switch {
	case len(valid) == 0:
		return "unknown key; none is valid here"
	case distance <= max(2, len(key)/2):
		return fmt.Sprintf("unknown key; did you mean %q?", best)
	default:
		return fmt.Sprintf("unknown key; the nearest is %q, of %s", best, strings.Join(valid, ", "))
	}
}

// nearest returns the name that is most like key, and how many edits lie between them.
func nearest(key string, names []string) (best string, distance int) {
	for _, name := range names {
		if d := levenshtein.Distance(fold(key[:min(len(key), 100)]), fold(name), nil); best == "" || d < distance {
			best, distance = name, d
		}
	}
	return best, distance
}

// fold spells a key as a variable's name must.
func fold(key string) string {
	return strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToUpper(key))
}

func join(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }
