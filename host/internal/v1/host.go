package v1

import (
	"context"

	"github.com/pillion-dev/pillion/host/api"
)

type hostInfo struct {
	Version    string   `json:"version"`
	Workspaces []string `json:"workspaces" doc:"Where a turn may run. The first is the default."`
	Principal  string   `json:"principal" doc:"The caller's."`
	Owner      bool     `json:"owner" doc:"The caller is the owner, and may name any folder."`
}

func (f *face) hostRoutes(version string) {
	route(f, "GET /v1/host", "getHost", "Learn the host's version and workspaces, and who the caller is",
		func(_ context.Context, who api.Caller, _ *struct{}) (hostInfo, error) {
			return hostInfo{version, append([]string{}, f.core.Config().Workspaces...), who.Principal, who.Owner}, nil
		})
	route(f, "GET /v1/status", "getStatus", "See each executor's tasks and processes",
		func(ctx context.Context, who api.Caller, _ *struct{}) (api.HostStatus, error) {
			return f.core.Status(ctx, who), nil
		})
}
