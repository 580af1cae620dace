package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

// installPlugin runs pillion plugin install on a host's configuration.
func installPlugin(t *testing.T, h *rig.Host, args ...string) {
	t.Helper()
	runIn(t, h.Workspace, rig.Pillion(t), append([]string{"plugin", "install", "--config", h.ConfigFile}, args...)...)
}

func TestPluginByPath(t *testing.T) {
	t.Parallel()
	moody, _ := moodyPlugin(t)
	program := rig.ReadFile(t, moody["plugin"].(string))
	path := filepath.Join(rig.Dir(t), "moody")
	put := func(content string) {
		rig.Check(t, os.Chmod(rig.WriteFile(t, path+".new", content), 0o700))
		rig.Check(t, os.Rename(path+".new", path))
	}
	put(program)
	h := rig.StartHost(t, rig.Options{})
	c := h.Client(t)

	for _, id := range []string{"english", "french"} {
		installPlugin(t, h, path, "--id", id, "--settings", `{"greeting": "`+id+`: "}`)
	}
	english, french := pluginProcess(t, h, "english"), pluginProcess(t, h, "french")
	wantSame(t, "they share a process", english.Pid == french.Pid, false)
	for _, id := range []string{"english", "french"} {
		wantSame(t, "the answer", rig.Answer(c.Ask(t, "hello", onExecutor(id))), id+": hello")
	}
	wantSame(t, "a plain client's executor", rig.Meta(t, c.Ask(t, "say hello")).Executor, rig.CodexID)

	put(program + "changed")
	rig.Check(t, english.Kill())
	entry := untilListed(t, h.API, "english", catalog.Unavailable)
	wantWords(t, entry.Reason, path, "changed")
	wantFailure(t, c.Send(t, "hello", onExecutor("english")), "executor_unavailable", "changed")

	_, command, found := strings.Cut(entry.Remedy, "pillion plugin install ")
	if !found {
		t.Fatalf("the remedy names no command: %s", entry.Remedy)
	}
	installPlugin(t, h, strings.Fields(command)...)
	untilListed(t, h.API, "english", catalog.Ready)
	wantSame(t, "the answer, with its settings kept", rig.Answer(c.Ask(t, "hello", onExecutor("english"))), "english: hello")
}

func TestBadPluginsHarmNoOther(t *testing.T) {
	t.Parallel()
	executors, moods := rig.Map{}, map[string]string{}
	for _, id := range []string{"missing", "babbling", "crashing", "freezing", "disorderly", "stalling"} {
		executors[id], moods[id] = moodyPlugin(t)
	}
	program, absent := executors["missing"].(rig.Map)["plugin"].(string), filepath.Join(rig.Dir(t), "absent")
	executors["missing"].(rig.Map)["plugin"] = absent
	executors["freezing"].(rig.Map)["probe_timeout"] = "3s"
	mood := func(t *testing.T, id, name string) (calm func()) {
		file := rig.WriteFile(t, filepath.Join(moods[id], name), "")
		return func() { rig.Check(t, os.Remove(file)) }
	}
	mend := map[string]func(){
		"missing":  func() { rig.Check(t, os.Symlink(program, absent)) },
		"babbling": mood(t, "babbling", "babbling"),
		"crashing": mood(t, "crashing", "crashing"),
	}
	h := rig.StartHost(t, rig.Options{Config: rig.Map{"default_executor": rig.CodexID, "executors": executors}})
	c := h.Client(t)
	bystander := c.Stream(t, model.Steps("gate bystander", "say unharmed"))

	for _, bad := range []struct{ id, why string }{{"missing", absent}, {"babbling", "junk"}, {"crashing", "7"}} {
		t.Run(bad.id, func(t *testing.T) {
			entry := untilListed(t, h.API, bad.id, catalog.Unavailable)
			wantWords(t, entry.Reason, bad.why)
			if strings.ContainsFunc(entry.Reason, unicode.IsControl) || entry.Remedy == "" {
				t.Errorf("want a plain reason and a remedy, got %q and %q", entry.Reason, entry.Remedy)
			}
			wantFailure(t, c.Send(t, "hello", onExecutor(bad.id)), "executor_unavailable", bad.why)
			c.Ask(t, "say meanwhile")
			mend[bad.id]()
		})
	}

	t.Run("freezing", func(t *testing.T) {
		frozen := pluginProcess(t, h, "freezing")
		s := c.Stream(t, "hang", onExecutor("freezing"))
		s.UntilText(t, "hang")
		rig.Check(t, frozen.Signal(syscall.SIGSTOP))
		c.Ask(t, "say meanwhile")
		wantFailure(t, s.Finish(t), "outcome_unknown", "froze")
		wantSame(t, "the frozen process lives", frozen.Alive(), false)
		c.Ask(t, "hello", onExecutor("freezing"))
	})

	t.Run("breaking the order", func(t *testing.T) {
		sibling := c.Stream(t, "hang", onExecutor("disorderly"))
		sibling.UntilText(t, "hang")
		task := c.Send(t, "disorder", onExecutor("disorderly"))
		wantFailure(t, task, "protocol_error")
		wantNoWords(t, rig.Answer(task), "afterthought")
		rig.WantState(t, c.Cancel(t, sibling.Task.ID), a2a.TaskStateCanceled)
	})

	t.Run("a refresh stalls, fails and recovers", func(t *testing.T) {
		untilListed(t, h.API, "stalling", catalog.Ready)
		unstall, unfail := mood(t, "stalling", "stalling"), mood(t, "stalling", "failing")
		refreshed := make(chan error, 1)
		go func() {
			response, err := h.HTTP().Post(h.URL+"/v1/catalog/refresh", "application/json", http.NoBody)
			if err == nil {
				err = response.Body.Close()
			}
			refreshed <- err
		}()
		rig.Wait(t, "the refresh to stall", func() bool { return onDisk(filepath.Join(moods["stalling"], "stalled")) })
		wantSame(t, "stale, while the refresh is stalled", listing(t, h.API, "stalling").Stale, false)
		c.Ask(t, "hello", onExecutor("stalling"))
		wantSame(t, "the refresh has returned", len(refreshed), 0)

		unstall()
		rig.Check(t, rig.Receive(t, "the refresh", refreshed))
		entry := listing(t, h.API, "stalling")
		wantSame(t, "stale, after it failed", entry.Stale, true)
		wantSame(t, "the last good model", wantSole(t, "model", entry.Models).ID, "plain")
		wantWords(t, entry.Reason, "out of reach")
		unfail()
		rig.Wait(t, "the catalog to recover", func() bool { return !listing(t, h.API, "stalling").Stale })
	})

	t.Run("all are well once mended", func(t *testing.T) {
		for id := range mend {
			untilListed(t, h.API, id, catalog.Ready)
			c.Ask(t, "hello", onExecutor(id))
		}
		reachGate(t, h, "bystander")()
		wantSame(t, "the turn that ran all along", rig.Answer(bystander.Finish(t)), "unharmed")
	})
}
