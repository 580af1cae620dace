package executor

import (
	"time"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor/internal/pb"
	"github.com/pillion-dev/pillion/sandbox"
)

func infoToWire(i Info) *pb.Info {
	return &pb.Info{Name: i.Name, DisplayName: i.DisplayName, Version: i.Version, SettingsJson: string(i.Settings), Aliases: i.Aliases}
}

func infoFromWire(i *pb.Info) Info {
	return Info{Name: i.Name, DisplayName: i.DisplayName, Version: i.Version, Settings: raw(i.SettingsJson), Aliases: i.Aliases}
}

func configToWire(c Config) *pb.Config {
	return &pb.Config{
		Id: c.ID, SettingsJson: string(c.Settings), Dir: c.Dir, Workspace: c.Workspace, Model: c.Model,
		Sandbox: string(c.Sandbox), GraceMs: c.Grace.Milliseconds(),
		HiddenEnv: c.HiddenEnv, Hidden: c.Hidden, Protected: c.Protected,
		Network: c.Network, WritableRoots: c.WritableRoots, GitWrite: c.GitWrite, KeepCommands: c.KeepCommands,
	}
}

func configFromWire(c *pb.Config) Config {
	settings := raw(c.SettingsJson)
	if settings == nil {
		settings = []byte("{}")
	}
	return Config{
		ID: c.Id, Settings: settings, Dir: c.Dir, Workspace: c.Workspace, Model: c.Model,
		Sandbox: sandbox.Mode(c.Sandbox), Grace: time.Duration(c.GraceMs) * time.Millisecond,
		HiddenEnv: c.HiddenEnv, Hidden: c.Hidden, Protected: c.Protected,
		Network: c.Network, WritableRoots: c.WritableRoots, GitWrite: c.GitWrite, KeepCommands: c.KeepCommands,
	}
}

func statusToWire(s Status) *pb.Status {
	c := s.Capabilities
	return &pb.Status{
		Readiness: string(s.Readiness), Reason: s.Reason, Remedy: s.Remedy, DisplayName: s.DisplayName, Version: s.Version,
		Capabilities: &pb.Capabilities{
			Approvals: c.Approvals, Steer: c.Steer, Resume: c.Resume, Fork: c.Fork, Threads: c.Threads,
			OutputSchema: c.OutputSchema, Instructions: c.Instructions, Tools: c.Tools, Env: c.Env, Remote: c.Remote,
			FixedCwd: c.FixedCwd, LooseSandbox: c.LooseSandbox,
		},
		Sandboxes: each(s.Sandboxes, func(m sandbox.Mode) string { return string(m) }),
		Models:    each(s.Models, modelToWire), DefaultModel: s.DefaultModel, PreferredEffort: s.PreferredEffort,
		TextLimit: int64(s.TextLimit), LoginOperation: s.LoginOperation,
		Operations: each(s.Operations, func(o catalog.Operation) *pb.OperationInfo {
			return &pb.OperationInfo{
				Name: o.Name, Description: o.Description, Risk: string(o.Risk), Scope: string(o.Scope), Long: o.Long,
				ParamsJson: string(o.Params), ResultJson: string(o.Result),
			}
		}),
	}
}

func statusFromWire(s *pb.Status) Status {
	c := s.Capabilities
	return Status{
		Readiness: catalog.Readiness(s.Readiness), Reason: s.Reason, Remedy: s.Remedy, DisplayName: s.DisplayName, Version: s.Version,
		Capabilities: catalog.Capabilities{
			Approvals: c.GetApprovals(), Steer: c.GetSteer(), Resume: c.GetResume(), Fork: c.GetFork(), Threads: c.GetThreads(),
			OutputSchema: c.GetOutputSchema(), Instructions: c.GetInstructions(), Tools: c.GetTools(), Env: c.GetEnv(), Remote: c.GetRemote(),
			FixedCwd: c.GetFixedCwd(), LooseSandbox: c.GetLooseSandbox(),
		},
		Sandboxes: each(s.Sandboxes, func(m string) sandbox.Mode { return sandbox.Mode(m) }),
		Models:    each(s.Models, modelFromWire), DefaultModel: s.DefaultModel, PreferredEffort: s.PreferredEffort,
		TextLimit: int(s.TextLimit), LoginOperation: s.LoginOperation,
		Operations: each(s.Operations, func(o *pb.OperationInfo) catalog.Operation {
			return catalog.Operation{
				Name: o.Name, Description: o.Description, Risk: catalog.Risk(o.Risk), Scope: catalog.Scope(o.Scope), Long: o.Long,
				Params: raw(o.ParamsJson), Result: raw(o.ResultJson),
			}
		}),
	}
}

func modelToWire(m catalog.Model) *pb.Model {
	value := func(v catalog.Value) *pb.Value { return &pb.Value{Id: v.ID, Description: v.Description} }
	return &pb.Model{
		Id: m.ID, DisplayName: m.DisplayName, Description: m.Description, Hidden: m.Hidden, InputModes: m.InputModes,
		Efforts: each(m.Efforts, value), DefaultEffort: m.DefaultEffort,
		Options: each(m.Options, func(o catalog.Option) *pb.Option {
			return &pb.Option{Id: o.ID, DisplayName: o.DisplayName, Description: o.Description, Values: each(o.Values, value), Default: o.Default}
		}),
	}
}

func modelFromWire(m *pb.Model) catalog.Model {
	value := func(v *pb.Value) catalog.Value { return catalog.Value{ID: v.Id, Description: v.Description} }
	return catalog.Model{
		ID: m.Id, DisplayName: m.DisplayName, Description: m.Description, Hidden: m.Hidden, InputModes: m.InputModes,
		Efforts: each(m.Efforts, value), DefaultEffort: m.DefaultEffort,
		Options: each(m.Options, func(o *pb.Option) catalog.Option {
			return catalog.Option{ID: o.Id, DisplayName: o.DisplayName, Description: o.Description, Values: each(o.Values, value), Default: o.Default}
		}),
	}
}

func threadToWire(t Thread) *pb.Thread {
	return &pb.Thread{Id: t.ID, Title: t.Title, Cwd: t.Cwd, UpdatedUnixMs: t.UpdatedAt.UnixMilli()}
}

func threadFromWire(t *pb.Thread) Thread {
	return Thread{ID: t.Id, Title: t.Title, Cwd: t.Cwd, UpdatedAt: time.UnixMilli(t.UpdatedUnixMs).UTC()}
}
