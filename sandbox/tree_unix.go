//go:build unix

package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const startTimeout = 30 * time.Second

// owner is the starter's hold on a keeper.
type owner struct {
	process *os.Process
	orders  *os.File // the keeper takes its closing for the starter's death
	reports *os.File
	decoder *gob.Decoder
	family  family
}

// launch turns cmd into the keeper's command, and returns once the child runs.
func launch(cmd *exec.Cmd, o Options) (*owner, error) {
	self, err := Self()
	if err != nil {
		return nil, err
	}
	// The child's arguments stay off the keeper's command line, or killing the
	// child by name would kill its keeper too.
	child := job{Path: cmd.Path, Args: cmd.Args, Env: cmd.Environ(), Grace: o.Grace, Confined: o.Confine.confines()}
	if len(child.Args) == 0 {
		child.Args = []string{cmd.Path}
	}
	if child.Args[0] == self { // In a list of processes, /proc/self/exe says nothing.
		child.Args = append([]string{os.Args[0]}, child.Args[1:]...)
	}
	var ruleset *os.File
	if child.Confined {
		if ruleset, err = o.Confine.ruleset(); err != nil {
			return nil, err
		}
		defer closeFiles(ruleset)
	}
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reports, theirReports, err := os.Pipe()
	if err != nil {
		closeFiles(theirOrders, orders)
		return nil, err
	}
	cmd.Path, cmd.Args = self, []string{keeperName}
	cmd.Env = append(slices.Clip(child.Env), "GOMAXPROCS=1")
	cmd.ExtraFiles = []*os.File{theirOrders, theirReports, ruleset}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	closeFiles(theirOrders, theirReports)
	if err != nil {
		closeFiles(orders, reports)
		return nil, err
	}
	own := &owner{process: cmd.Process, orders: orders, reports: reports, decoder: gob.NewDecoder(reports)}
	own.family.keeper, own.family.list = cmd.Process.Pid, listProcesses
	if err := own.begin(child); err != nil {
		_ = own.process.Kill()
		_ = own.wait()
		return nil, err
	}
	return own, nil
}

func (o *owner) begin(child job) error {
	watchdog := time.AfterFunc(startTimeout, func() { _ = o.process.Kill() })
	defer watchdog.Stop()
	var started report
	err := gob.NewEncoder(o.orders).Encode(child)
	if err == nil {
		err = o.decoder.Decode(&started)
	}
	if err != nil {
		return fmt.Errorf("its keeper did not answer (%w); is sandbox.Main the first call in main?", err)
	}
	return started.err()
}

func (o *owner) terminate() { o.order(orderTerminate) }
func (o *owner) kill()      { o.order(orderKill) }

// order does nothing once the keeper is gone.
func (o *owner) order(order byte) {
	_, _ = o.orders.Write([]byte{order})
	_ = o.process.Signal(syscall.SIGCONT)
}

func (o *owner) members() ([]proc, error) { return o.family.members() }

// wait returns the child's fate once the tree is gone.
func (o *owner) wait() error {
	defer closeFiles(o.orders, o.reports)
	var ended report
	if o.decoder.Decode(&ended) == nil {
		_, _ = o.process.Wait()
		return ended.err()
	}
	// Until it is reaped, the dead keeper's id cannot come to mean another session.
	left := killAll(o.members)
	state, err := o.process.Wait()
	if err == nil {
		err = fmt.Errorf("its keeper died (%s)", state)
	}
	return errors.Join(err, left)
}
