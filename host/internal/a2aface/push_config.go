package a2aface

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/pillion-dev/pillion/host/api"
)

// CreateTaskPushConfig implements a2asrv.RequestHandler.
func (f *Face) CreateTaskPushConfig(ctx context.Context, config *a2a.PushConfig) (*a2a.PushConfig, error) {
	return answer(ctx, f, config.Tenant, func(c *call) (*a2a.PushConfig, error) {
		if err := f.pusher.check(config); err != nil {
			return nil, err
		}
		return f.pusher.put(c, string(config.TaskID), *config)
	})
}

// GetTaskPushConfig implements a2asrv.RequestHandler. With no id, as 0.3 allows, it returns the first.
func (f *Face) GetTaskPushConfig(ctx context.Context, req *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (*a2a.PushConfig, error) {
		configs, err := f.pushConfigs(c, req.TaskID)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(configs, func(config *a2a.PushConfig) bool { return req.ID == "" || config.ID == req.ID })
		if i < 0 {
			return nil, api.Errorf(api.TaskNotFound, "the task has no push configuration %.80q", req.ID)
		}
		return configs[i], nil
	})
}

// ListTaskPushConfigs implements a2asrv.RequestHandler. A task has so few that one page holds all.
func (f *Face) ListTaskPushConfigs(ctx context.Context, req *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return answer(ctx, f, req.Tenant, func(c *call) (*a2a.ListTaskPushConfigResponse, error) {
		configs, err := f.pushConfigs(c, req.TaskID)
		return &a2a.ListTaskPushConfigResponse{Configs: configs}, err
	})
}

// DeleteTaskPushConfig implements a2asrv.RequestHandler. It may be repeated.
func (f *Face) DeleteTaskPushConfig(ctx context.Context, req *a2a.DeleteTaskPushConfigRequest) error {
	_, err := answer(ctx, f, req.Tenant, func(c *call) (none struct{}, err error) {
		return none, f.pusher.remove(c, string(req.TaskID), req.ID)
	})
	return err
}

func (f *Face) pushConfigs(c *call, task a2a.TaskID) ([]*a2a.PushConfig, error) {
	stored, err := f.core.Pushes(c.ctx, c.who, string(task))
	if err != nil {
		return nil, err
	}
	configs := []*a2a.PushConfig{}
	for _, p := range stored {
		var hook webhook
		if err := json.Unmarshal(p.Config, &hook); err != nil {
			return nil, err
		}
		configs = append(configs, &hook.Config)
	}
	return configs, nil
}
