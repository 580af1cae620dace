package sandbox

import (
	"fmt"
	"slices"
)

// Confinement enforces a mode from outside, for an agent with no sandbox of its
// own. It uses Landlock, so it needs Linux 6.2, and lasts for the tree's life.
//
// The agent keeps its network and reads everything but Hidden. It writes only
// to Writable, terminals and, under [WorkspaceWrite], Cwd. From Linux 6.12 it
// cannot signal a process outside its tree or reach its abstract sockets; from
// Landlock ABI 9, nor its other Unix sockets, those for name lookup aside.
//
// The names in a hidden folder can still be listed, and any file's mode and
// times changed. What appears later directly in a folder above a hidden one
// cannot be read until the agent is started again.
//
// Landlock cannot make an exception inside a writable folder, so [Start] refuses
// a Hidden or Protected path there. [FullAccess] confines nothing.
type Confinement struct {
	Mode      Mode
	Cwd       string
	Writable  []string // in every mode, even inside Hidden: the agent's state and a private temporary folder; missing ones are skipped
	Hidden    []string // neither read nor written
	Protected []string // never written
}

// Enforceable returns the modes that a [Confinement] really enforces on this
// system, narrowest first. [FullAccess] is always one.
func Enforceable() []Mode {
	if landlockWorks() {
		return Modes()
	}
	return []Mode{FullAccess}
}

func (c *Confinement) confines() bool { return c != nil && c.Mode != FullAccess }

func (c *Confinement) check(enforceable func() []Mode) error {
	if !c.confines() {
		return nil
	}
	if _, err := ParseMode(string(c.Mode)); err != nil {
		return err
	}
	if !slices.Contains(enforceable(), c.Mode) {
		return fmt.Errorf("sandbox %s needs Linux 6.2 or later with Landlock enabled; to run unconfined, set sandbox to %s", c.Mode, FullAccess)
	}
	return nil
}
