package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/semver"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/plugins/codex/manifest"
	"github.com/pillion-dev/pillion/sandbox"
)

func (a *app) doctor() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Check the configuration, plugins, agents, logins and sandboxes",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.report(a.examine(cmd.Context())) },
	})
}

func (a *app) examine(ctx context.Context) []finding {
	cfg, err := config.Load(a.sources)
	if err != nil {
		return []finding{{"configuration", failed, err.Error(), "correct that, then run pillion config check"}}
	}
	file, _, _ := a.sources.Locate() // Load has reported any error
	findings := []finding{{Name: "configuration", Verdict: passed, Detail: cmp.Or(file, "no file, so the defaults apply")}}

	if err := a.checkPlugins(ctx, cfg); err != nil {
		findings = append(findings, finding{"plugins", failed, err.Error(), "correct that, or remove the executor"})
	} else if len(cfg.Executors) == 0 {
		findings = append(findings, finding{"plugins", failed, "no executor is configured", "add one under executors, or run pillion plugin install PATH"})
	} else {
		findings = append(findings, finding{Name: "plugins", Verdict: passed, Detail: "all are there, and take their settings"})
	}

	about, all := a.examineHost(ctx)
	findings = append(findings, about)
	for _, e := range all.Executors {
		findings = append(findings, readiness(e))
		if cfg.Executors[e.ID].Plugin == codexPlugin && e.Version != "" {
			findings = append(findings, codexVersion(e, manifest.Get()))
		}
		if len(e.Sandboxes) > 0 {
			findings = append(findings, sandboxes(e))
		}
	}
	return findings
}

// examineHost returns a fresh catalog from the running host, or else from one started for the purpose.
func (a *app) examineHost(ctx context.Context) (about finding, all catalog.Catalog) {
	about = finding{Name: "host", Verdict: passed}
	c, err := client.Find(ctx, a.sources)
	switch {
	case errors.Is(err, client.ErrNoHost):
		at, stop, err := a.daemon().Private(ctx)
		if err == nil {
			defer stop()
			c, err = client.New(ctx, at)
		}
		if err != nil {
			return finding{about.Name, failed, "none can start: " + err.Error(), "correct that"}, all
		}
		about.Detail = "none is running, and one can start"
	case err != nil:
		return finding{about.Name, failed, err.Error(), "correct that, or choose another folder with --state-dir"}, all
	default:
		about.Detail = "running at " + c.URL
		if status, _ := c.Status(ctx); status.ConfigError != "" {
			about = finding{about.Name, warning, about.Detail + ", with an older configuration: " + status.ConfigError, "correct that, or restart the host"}
		}
	}
	defer c.Close()
	// An executor's first check leaves out what is slow, such as trying its sandbox.
	_, _ = c.Executors(ctx) // one that is still starting is reported as such
	if all, err = c.Refresh(ctx); err != nil {
		return finding{about.Name, failed, err.Error(), "restart the host"}, all
	}
	return about, all
}

func readiness(e catalog.Executor) finding {
	switch {
	case e.Readiness == catalog.AuthRequired:
		return finding{e.ID + " login", failed, e.Reason, cmp.Or(e.Remedy, "run pillion login --executor "+e.ID)}
	case e.Readiness != catalog.Ready:
		return finding{e.ID, failed, cmp.Or(e.Reason, "it does not finish starting"), cmp.Or(e.Remedy, "look for the cause with pillion serve --log-level debug")}
	case e.Stale:
		return finding{e.ID, warning, "its models may be out of date: " + e.Reason, e.Remedy}
	}
	return finding{Name: e.ID, Verdict: passed, Detail: strings.TrimSuffix("ready, with the model "+e.DefaultModel, ", with the model ")}
}

func codexVersion(e catalog.Executor, m manifest.Manifest) finding {
	name, install := e.ID+" version", fmt.Sprintf("npm install -g %s@%s", manifest.Package, m.Version)
	switch {
	case e.Version == m.Version:
		return finding{Name: name, Verdict: passed, Detail: "Codex " + e.Version + ", which this release was tested with"}
	case semver.IsValid("v"+e.Version) && semver.Compare("v"+e.Version, "v"+m.Oldest) < 0:
		return finding{name, failed, fmt.Sprintf("Codex %s is older than %s, the oldest that is supported", e.Version, m.Oldest), install}
	}
	return finding{name, warning, fmt.Sprintf("Codex %s; this release was tested with %s", e.Version, m.Version), "if something goes wrong, " + install}
}

func sandboxes(e catalog.Executor) finding {
	name := e.ID + " sandbox"
	if e.Sandboxes[0] == string(sandbox.FullAccess) {
		return finding{name, warning, "none can be enforced here, so its turns can change anything that you can",
			"update the agent and the system (Landlock needs Linux 6.2), or run Pillion in a container"}
	}
	return finding{Name: name, Verdict: passed, Detail: strings.Join(e.Sandboxes, ", ")}
}
