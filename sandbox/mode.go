package sandbox

import (
	"fmt"
	"slices"
)

// Mode says what a turn's commands may change.
type Mode string

// The modes, narrowest first.
const (
	ReadOnly       Mode = "read-only"
	WorkspaceWrite Mode = "workspace-write"
	FullAccess     Mode = "danger-full-access"
)

// Modes returns every mode, narrowest first.
func Modes() []Mode { return []Mode{ReadOnly, WorkspaceWrite, FullAccess} }

// ParseMode returns the mode named s, or an error that lists the valid ones.
func ParseMode(s string) (Mode, error) {
	if !slices.Contains(Modes(), Mode(s)) {
		return "", fmt.Errorf("unknown sandbox %q; use %s, %s or %s", s, ReadOnly, WorkspaceWrite, FullAccess)
	}
	return Mode(s), nil
}

// Within reports whether m is valid and no wider than limit.
func (m Mode) Within(limit Mode) bool {
	rank := slices.Index(Modes(), m)
	return rank >= 0 && rank <= slices.Index(Modes(), limit)
}
