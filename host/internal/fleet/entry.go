package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/host/config"
	"github.com/pillion-dev/pillion/sandbox"
)

// ImageTypes are the images that a message may carry.
var ImageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// describe joins what a plugin reports with how its executor is configured.
func describe(id string, c config.Executor, info executor.Info, s executor.Status) catalog.Executor {
	e := catalog.Executor{
		ID: id, DisplayName: cmp.Or(c.DisplayName, s.DisplayName, info.DisplayName, id), Version: cmp.Or(s.Version, info.Version),
		Readiness: cmp.Or(s.Readiness, catalog.Ready), Reason: s.Reason, Remedy: s.Remedy, Capabilities: s.Capabilities,
		Sandboxes: []string{}, Approvals: []string{catalog.Decline}, DefaultApprovals: catalog.Decline,
		DefaultModel: cmp.Or(c.Model, s.DefaultModel), PreferredEffort: s.PreferredEffort, TextLimit: s.TextLimit,
		Operations: s.Operations, LoginOperation: s.LoginOperation,
	}
	e.Models = models(s.Models, c.Models, e.DefaultModel, s.DefaultModel)
	if e.DefaultModel == "" && len(e.Models) > 0 {
		e.DefaultModel = e.Models[0].ID
	}
	for _, mode := range sandbox.Modes() {
		if slices.Contains(s.Sandboxes, mode) {
			e.Sandboxes, e.DefaultSandbox = append(e.Sandboxes, string(mode)), string(c.Sandbox)
		}
	}
	if s.Capabilities.Approvals {
		e.Approvals, e.DefaultApprovals = append(e.Approvals, catalog.Ask), c.Approvals
	}

	unavailable := func(reason, remedy string) { e.Readiness, e.Reason, e.Remedy = catalog.Unavailable, reason, remedy }
	switch {
	case !slices.Contains([]catalog.Readiness{catalog.Starting, catalog.Ready, catalog.AuthRequired, catalog.Unavailable}, e.Readiness):
		unavailable(fmt.Sprintf("the plugin reported the unknown readiness %.40q", e.Readiness), "upgrade Pillion, or tell the plugin's author")
	case e.Readiness != catalog.Ready:
	case len(e.Sandboxes) > 0 && !slices.Contains(s.Sandboxes, c.Sandbox):
		unavailable(fmt.Sprintf("it cannot enforce the sandbox %s here", c.Sandbox),
			fmt.Sprintf("set executors.%s.sandbox to one of: %s", id, strings.Join(e.Sandboxes, ", ")))
	case len(c.Delegates) > 0 && !s.Capabilities.Tools:
		unavailable("its agent cannot be lent the delegate tool", fmt.Sprintf("remove executors.%s.delegates", id))
	}
	return e
}

// models returns the agent's models, then the operator's, then any default that is in neither list.
func models(listed []catalog.Model, vouched []config.Model, defaults ...string) []catalog.Model {
	all := append([]catalog.Model{}, listed...)
	index := func(id string) int { return slices.IndexFunc(all, func(m catalog.Model) bool { return m.ID == id }) }
	for _, v := range vouched {
		if index(v.ID) < 0 {
			all = append(all, catalog.Model{ID: v.ID})
		}
		m := &all[index(v.ID)]
		m.DisplayName, m.Hidden = cmp.Or(v.DisplayName, m.DisplayName), false
		if len(v.Efforts) > 0 {
			m.Efforts, m.DefaultEffort = nil, cmp.Or(v.DefaultEffort, v.Efforts[0])
			for _, effort := range v.Efforts {
				m.Efforts = append(m.Efforts, catalog.Value{ID: effort})
			}
		}
		if v.Images {
			m.InputModes = append([]string{"text/plain"}, ImageTypes...)
		}
	}
	for _, id := range defaults {
		if id == "" {
			continue
		}
		if index(id) < 0 {
			all = append(all, catalog.Model{ID: id})
		}
		all[index(id)].Hidden = false
	}
	for i := range all {
		m := &all[i]
		m.DisplayName, m.Efforts = cmp.Or(m.DisplayName, m.ID), append([]catalog.Value{}, m.Efforts...)
		if len(m.InputModes) == 0 {
			m.InputModes = []string{"text/plain"}
		}
	}
	return all
}

// Limit narrows the member's entry to what a caller may pick.
func (m *Member) Limit(e catalog.Executor, who api.Caller) catalog.Executor {
	if who.Owner {
		return e
	}
	e.Sandboxes = slices.DeleteFunc(slices.Clone(e.Sandboxes), func(name string) bool {
		mode := sandbox.Mode(name)
		return !mode.Within(m.Config.MaxSandbox) || who.MaxSandbox != "" && !mode.Within(who.MaxSandbox)
	})
	// With none left the default stays, so that Resolve refuses the turn and does not run it unconfined.
	if n := len(e.Sandboxes); n > 0 && !slices.Contains(e.Sandboxes, e.DefaultSandbox) {
		e.DefaultSandbox = e.Sandboxes[n-1]
	}
	if !who.MayApprove || m.Config.Approvals != catalog.Ask {
		e.Approvals, e.DefaultApprovals = []string{catalog.Decline}, catalog.Decline
	}
	e.Operations = slices.DeleteFunc(slices.Clone(e.Operations), func(o catalog.Operation) bool { return !MayRun(who, o) })
	return e
}

// MayRun reports whether a caller's rights cover an operation. An unknown risk is the owner's alone.
func MayRun(who api.Caller, o catalog.Operation) bool {
	return who.Owner || o.Risk == catalog.RiskRead || who.MayOperate && (o.Risk == catalog.RiskWrite || o.Risk == catalog.RiskExecute)
}
