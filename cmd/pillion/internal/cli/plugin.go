package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/plugins"
)

func (a *app) plugin() *cobra.Command {
	var id, settings string
	install := &cobra.Command{
		Use:   "install PATH",
		Short: "Offer the plugin at PATH as an executor, or accept a new build of it",
		Long: `Start the plugin at PATH, check its handshake, and record its path and SHA-256 in executors.d.
A running host offers it at once. If the file changes, it is refused until you install it again.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.install(cmd.Context(), args[0], id, settings) },
	}
	install.Flags().StringVar(&id, "id", "", "the executor's `id` (default: the plugin's name)")
	install.Flags().StringVar(&settings, "settings", "", "the plugin's settings, as a `JSON` object")

	list := a.withJSON(&cobra.Command{
		Use: "list", Short: "List the executors and the plugins behind them", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.listPlugins() },
	})
	remove := &cobra.Command{
		Use: "remove ID", Short: "Remove an installed executor; its program and conversations stay", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.remove(cmd.Context(), args[0]) },
	}
	return parent("plugin", "Install, list, remove and check plugins", install, list, remove, a.checkPlugin())
}

// program returns the absolute path of a file that is meant to be a plugin.
func program(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		return "", usagef("%s is not a file; give the path of the plugin's program", path)
	}
	return filepath.Abs(path)
}

// parseSettings reads the flag --settings.
func parseSettings(text string) (settings map[string]any, err error) {
	if text != "" && json.Unmarshal([]byte(text), &settings) != nil {
		return nil, usagef(`--settings must be a JSON object, such as '{"name": "value"}'`)
	}
	return settings, nil
}

func (a *app) install(ctx context.Context, path, id, settingsJSON string) error {
	path, err := program(path)
	if err != nil {
		return err
	}
	settings, err := parseSettings(settingsJSON)
	if err != nil {
		return err
	}
	before, err := config.Load(a.sources)
	if err != nil {
		return err
	}
	info, sum, err := host.Inspect(ctx, path)
	if err != nil {
		return fmt.Errorf("%s was not installed: %w", path, err)
	}
	name := cmp.Or(id, info.Name)
	if err := config.CheckID(name); err != nil {
		return usagef("%w; choose one with --id", err)
	}
	e, taken := before.Executors[name]
	if taken && e.Plugin != path && (id == "" || !e.IsPath()) {
		return usagef("the executor %s already runs %s; give this one another id with --id", name, e.Plugin)
	}
	if settings != nil {
		e.Settings, e.Source = json.RawMessage(settingsJSON), config.Source{File: "--settings"}
	}
	if err := e.CheckSettings(name, info.Settings); err != nil {
		return usagef("%s was not installed: %w\nGive its settings with --settings", path, err)
	}
	file, err := a.sources.Install(name, path, sum, settings)
	if err != nil {
		return err
	}
	a.awaitReload(ctx, func(all catalog.Catalog) bool {
		e, err := all.Executor(name)
		return err == nil && !strings.Contains(e.Reason, sum) // a refusal names the new checksum
	})
	a.out.Say(display.Plain, "Installed %s in %s\nTry it: pillion run --executor %[1]s hello", name, file)
	return nil
}

func (a *app) remove(ctx context.Context, id string) error {
	file, err := a.sources.Uninstall(id)
	if err != nil {
		return err
	}
	a.awaitReload(ctx, func(all catalog.Catalog) bool { return !slices.Contains(executorIDs(all), id) })
	a.out.Say(display.Plain, "Removed %s from %s", id, filepath.Dir(file))
	return nil
}

// awaitReload lets a running host take a change, so that the user's next command finds it made.
func (a *app) awaitReload(ctx context.Context, taken func(catalog.Catalog) bool) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	c, err := client.Find(ctx, a.sources)
	if err != nil {
		return
	}
	defer c.Close()
	if _, err := c.AwaitCatalog(ctx, taken); err != nil {
		a.err.Say(display.Yellow, "The running host has not taken this change yet; see pillion status.")
	}
}

// listedPlugin is a row of plugin list.
type listedPlugin struct {
	ID     string `json:"id,omitempty"`
	Plugin string `json:"plugin"`
	State  string `json:"state"`
	SHA256 string `json:"sha256,omitempty"`
	File   string `json:"file,omitempty"`
}

func (a *app) listPlugins() error {
	cfg, err := config.Load(a.sources)
	if err != nil {
		return err
	}
	var list []listedPlugin
	for _, id := range slices.Sorted(maps.Keys(cfg.Executors)) {
		e := cfg.Executors[id]
		list = append(list, listedPlugin{id, e.Plugin, pluginState(e), e.SHA256, e.Source.File})
	}
	for _, b := range plugins.Bundled() {
		if !slices.ContainsFunc(list, func(p listedPlugin) bool { return p.Plugin == b.Info.Name }) {
			list = append(list, listedPlugin{Plugin: b.Info.Name, State: "bundled"})
		}
	}
	if a.json {
		return display.JSON(a.out, list)
	}
	var rows [][]string
	for _, p := range list {
		rows = append(rows, []string{cmp.Or(p.ID, "-"), p.State, p.Plugin})
	}
	a.out.Table("EXECUTOR STATE PLUGIN", rows)
	if slices.ContainsFunc(list, func(p listedPlugin) bool { return p.State == "changed" }) {
		a.err.Say(display.Yellow, "A changed plugin is refused. If you trust it, run: pillion plugin install PATH --id EXECUTOR")
	}
	return nil
}

func pluginState(e config.Executor) string {
	if !e.IsPath() {
		if slices.ContainsFunc(plugins.Bundled(), func(b executor.Bundled) bool { return b.Info.Name == e.Plugin }) {
			return "bundled"
		}
		return "unknown"
	}
	switch data, err := os.ReadFile(e.Plugin); {
	case err != nil:
		return "missing"
	case e.SHA256 == "":
		return "unpinned"
	case fmt.Sprintf("%x", sha256.Sum256(data)) != e.SHA256:
		return "changed"
	}
	return "installed"
}
