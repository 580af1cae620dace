package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	_ "modernc.org/sqlite"

	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// startOnSmallDisk starts a host whose state_dir is a disk of 4 MiB that it alone has mounted.
func startOnSmallDisk(t *testing.T) (h *rig.Host, disk *os.Root) {
	h = rig.NewHost(t, rig.Options{})
	rig.WriteFile(t, filepath.Join(h.StateDir, "host.json"), "{}") // The rig cannot see the real one.
	h.Binary = rig.WriteFile(t, filepath.Join(rig.Dir(t), "pillion"), fmt.Sprintf(
		"#!/bin/sh\nexec unshare -Urm sh -c 'mount -t tmpfs -o size=4m tmpfs \"$0\" && exec \"$@\"' %q %q \"$@\"\n", h.StateDir, rig.Pillion(t)))
	rig.Check(t, os.Chmod(h.Binary, 0o700))
	h.Start(t)
	disk, err := os.OpenRoot(fmt.Sprintf("/proc/%d/root%s", h.Process(t, rig.RoleHost).Pid, h.StateDir))
	rig.Check(t, err)
	t.Cleanup(func() { disk.Close() })
	return h, disk
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	h, disk := startOnSmallDisk(t)
	c := h.Client(t)
	before := c.Ask(t, "say before it filled")
	s := c.Stream(t, model.Steps("say so far ", "gate disk", "fill 2000000", "hang"), rig.After(before))
	s.UntilText(t, "so far")
	if err := disk.WriteFile("ballast", make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	h.Model.Gate("disk").Open()

	wantFailure(t, s.Finish(t), "storage_failed", "full")
	wantFailure(t, c.Task(t, s.Task.ID), "storage_failed")
	wantRefusal(t, c, rig.Message("say no room "+strings.Repeat("x", 100_000)), a2a.ErrServerError, "disk")
	wantSame(t, "requests to the model", len(h.Model.Requests("no room")), 0)
	wantSame(t, "an earlier answer", rig.Answer(c.Task(t, before.ID)), "before it filled")

	rig.Check(t, disk.Remove("ballast"))
	after := wantHistory(t, h, before, "say before it filled")
	h.Stop(t)

	// The open folder keeps the disk alive.
	rig.Check(t, os.RemoveAll(h.StateDir))
	rig.Check(t, os.CopyFS(h.StateDir, disk.FS()))
	db, err := sql.Open("sqlite", filepath.Join(h.StateDir, "pillion.db"))
	rig.Check(t, err)
	var verdict string
	rig.Check(t, errors.Join(db.QueryRow("PRAGMA integrity_check").Scan(&verdict), db.Close()))
	wantSame(t, "the database", verdict, "ok")
	h.Binary = rig.Pillion(t)
	h.Start(t)
	c = h.Client(t)
	rig.WantState(t, c.Task(t, after.ID), a2a.TaskStateCompleted)
	failed := c.Task(t, s.Task.ID)
	rig.WantState(t, failed, a2a.TaskStateFailed)
	wantSame(t, "the stored text is what the client saw", rig.Answer(failed), rig.Answer(s.Task))
}
