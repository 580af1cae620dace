package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/testdata/rig"
	"github.com/pillion-dev/pillion/testdata/rig/model"
)

func TestReload(t *testing.T) {
	t.Parallel()
	const guest = "the-token-of-a-guest-0123456789"
	steady, _ := moodyPlugin(t)
	h := rig.NewHost(t, rig.Options{Config: rig.Map{"default_executor": rig.CodexID, "credentials": rig.Map{"guest": rig.Map{"secret": guest}}}})
	h.Configure(t, rig.Map{"executors": rig.Map{"steady": steady, "second": anotherCodex(t, h, nil)}})
	h.Start(t)
	c := h.Client(t)
	unchanged := pluginProcess(t, h, "steady")
	bystander := c.Stream(t, "hang", onExecutor("steady"))
	card := func(t *testing.T) string {
		return string(h.Do(t, http.MethodGet, "/.well-known/agent-card.json", nil).Body)
	}
	untilNamed := func(t *testing.T, name string) {
		rig.Wait(t, "the card to be named "+name, func() bool { return strings.Contains(card(t), name) })
	}

	t.Run("a changed executor finishes its turns, and its conversations go on", func(t *testing.T) {
		old := pluginProcess(t, h, rig.CodexID)
		idle := c.Ask(t, "say idle")
		script := model.Steps("gate changed", "exec echo mark=$MARK.")
		running := c.Stream(t, script)
		open := reachGate(t, h, "changed")
		queued := c.Stream(t, "exec echo mark=$MARK.", rig.After(running.Task))
		h.Configure(t, rig.Map{"executors": rig.Map{rig.CodexID: rig.Map{"display_name": "Renewed", "env": rig.Map{"MARK": "new"}}}})
		rig.Wait(t, "the new name", func() bool { return listing(t, h.API, rig.CodexID).DisplayName == "Renewed" })

		wantHistory(t, h, idle, "say idle")
		wantSame(t, "the old process lives", old.Alive(), true)
		open()
		wantWords(t, rig.Answer(running.Finish(t)), "mark=.")
		wantWords(t, rig.Answer(queued.Finish(t)), "mark=new.")
		wantHistory(t, h, running.Task, script)
		rig.Wait(t, "the old process to end", func() bool { return !old.Alive() })
	})

	t.Run("a removed executor finishes its turns", func(t *testing.T) {
		old := pluginProcess(t, h, "second")
		script := model.Steps("gate removed", "say to the end")
		running := c.Stream(t, script, onExecutor("second"))
		open := reachGate(t, h, "removed")
		wantWords(t, card(t), `"second"`)
		next := listenForChanges(t, h.API)
		executors := h.Config["executors"].(rig.Map)
		entry := executors["second"]
		delete(executors, "second")
		h.Configure(t, nil)
		for listing(t, h.API, "second").ID != "" {
			next(api.CatalogChanged)
		}
		wantNoWords(t, card(t), `"second"`)
		wantRefusal(t, c, rig.Message("say hello", onExecutor("second")), a2a.ErrInvalidParams, "second", "steady")
		open()
		wantSame(t, "the answer", rig.Answer(running.Finish(t)), "to the end")
		rig.Wait(t, "the old process to end", func() bool { return !old.Alive() })

		h.Configure(t, rig.Map{"executors": rig.Map{"second": entry}})
		next(api.CatalogChanged)
		untilListed(t, h.API, "second", catalog.Ready)
		wantHistory(t, h, running.Task, script)
	})

	good := rig.ReadFile(t, h.ConfigFile)
	for _, bad := range []struct{ name, text, why string }{
		{"broken syntax", good + "card: [", "config.yaml"},
		{"an unknown key", good + "drain_timout: 1s\n", "drain_timeout"},
		{"a wrong setting of a bundled plugin", strings.Replace(good, "codex_path", "codex_pth", 1), "codex_pth"},
		{"a wrong setting of a plugin by path", strings.Replace(good, "steady:\n", "steady:\n        settings: {greting: hi}\n", 1), "greting"},
	} {
		t.Run(bad.name+" changes nothing", func(t *testing.T) {
			rig.WriteFile(t, h.ConfigFile, bad.text)
			rig.Wait(t, "the reason", func() bool { return strings.Contains(ownerStatus(t, h).ConfigError, bad.why) })
			rig.Wait(t, "the reason in the log", func() bool { return strings.Contains(h.Logs(), bad.why) })
			wantSame(t, "executors", len(ownerStatus(t, h).Executors), 3)
			c.Ask(t, "say as before")
		})
	}

	t.Run("saving by rename", func(t *testing.T) {
		for _, name := range []string{"Renamed once", "Renamed twice"} {
			draft := rig.WriteFile(t, h.ConfigFile+".tmp", good+"card: {name: "+name+"}\n")
			rig.Check(t, os.Rename(h.ConfigFile, h.ConfigFile+"~"))
			rig.Check(t, os.Rename(draft, h.ConfigFile))
			untilNamed(t, name)
		}
		wantSame(t, "the last error", ownerStatus(t, h).ConfigError, "")
	})

	t.Run("saving by truncation, slowly", func(t *testing.T) {
		rig.Check(t, os.Truncate(h.ConfigFile, 0))
		time.Sleep(time.Second)
		wantSame(t, "executors while the file is empty", len(ownerStatus(t, h).Executors), 3)
		rig.WriteFile(t, h.ConfigFile, good+"card: {name: Truncated}\n")
		untilNamed(t, "Truncated")
	})

	t.Run("a file in executors.d adds to the catalog", func(t *testing.T) {
		rig.WriteFile(t, filepath.Join(filepath.Dir(h.ConfigFile), "executors.d", "extra.yaml"),
			"executors: {extra: {plugin: "+steady["plugin"].(string)+", settings: {greeting: 'extra: '}}}\n")
		untilListed(t, h.API, "extra", catalog.Ready)
		wantSame(t, "the answer", rig.Answer(c.Ask(t, "hello", onExecutor("extra"))), "extra: hello")
	})

	t.Run("a revoked credential stops working", func(t *testing.T) {
		h.As(guest).Get(t, "/v1/catalog", nil)
		delete(h.Config, "credentials")
		h.Configure(t, nil)
		rig.Wait(t, "a refusal", func() bool {
			return h.As(guest).Do(t, http.MethodGet, "/v1/catalog", nil).Status == http.StatusUnauthorized
		})
	})

	t.Run("an unchanged executor kept its process and its turn", func(t *testing.T) {
		wantSame(t, "the process", pluginProcess(t, h, "steady").Pid, unchanged.Pid)
		rig.WantState(t, c.Cancel(t, bystander.Task.ID), a2a.TaskStateCanceled)
	})
}
