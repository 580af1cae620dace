package codex

import (
	"context"

	"github.com/pillion-dev/pillion/executor"
)

// The paths by which a message mentions an app or a plugin begin with these.
const (
	appScheme    = "app://"
	pluginScheme = "plugin://"
)

// A reference is a data part that names an extension.
type reference struct {
	Type string `json:"type" jsonschema:"skill or mention. With name and path, it makes a data part for a message."`
	Name string `json:"name"`
	Path string `json:"path"`
}

// An extension is a skill, an app or a plugin.
type extension struct {
	reference
	Description string `json:"description"`
	Enabled     bool   `json:"enabled" jsonschema:"Only then can a message name it."`

	source pluginReadParams
}

func foldersOf(cwd string) (f folders) {
	if cwd != "" {
		f.Cwds = []string{cwd}
	}
	return f
}

func (s *server) skills(ctx context.Context, cwd string) (all []extension, _ error) {
	result, err := skillsList.call(ctx, s, skillsParams{foldersOf(cwd), true})
	for _, folder := range result.Data {
		for _, k := range folder.Skills {
			all = append(all, extension{reference: reference{"skill", k.Name, k.Path}, Description: k.Description, Enabled: k.Enabled})
		}
	}
	return all, err
}

func (s *server) apps(ctx context.Context, _ string) (all []extension, _ error) {
	apps, err := allPages(ctx, s, appList, func(p pageParams) pageParams { return p })
	for _, a := range apps {
		all = append(all, extension{
			reference: reference{"mention", a.Name, appScheme + a.ID}, Description: a.Description, Enabled: a.IsAccessible && a.IsEnabled,
		})
	}
	return all, err
}

func (s *server) plugins(ctx context.Context, cwd string) (all []extension, _ error) {
	result, err := pluginList.call(ctx, s, foldersOf(cwd))
	for _, market := range result.Marketplaces {
		for _, p := range market.Plugins {
			source := pluginReadParams{PluginName: p.Name, MarketplacePath: market.Path}
			if market.Path == "" {
				source.RemoteMarketplace = market.Name
			}
			all = append(all, extension{reference{"mention", p.Name, pluginScheme + p.ID}, p.Interface.ShortDescription, p.Installed && p.Enabled, source})
		}
	}
	return all, err
}

type extensionList struct {
	Items []extension `json:"items"`
}

// listing makes an operation of a list.
func listing(list func(*server, context.Context, string) ([]extension, error)) func(context.Context, *server, executor.Call, none) (extensionList, error) {
	return func(ctx context.Context, s *server, c executor.Call, _ none) (extensionList, error) {
		items, err := list(s, ctx, c.Conversation.Cwd)
		return extensionList{append([]extension{}, items...)}, err
	}
}

type pluginQuery struct {
	Path string `json:"path" jsonschema:"As plugins.list gives it."`
}

// readPlugin takes only a listed plugin, so that a caller cannot make Codex read any file.
func readPlugin(ctx context.Context, s *server, c executor.Call, q pluginQuery) (pluginDetail, error) {
	listed, err := s.plugins(ctx, c.Conversation.Cwd)
	if err != nil {
		return pluginDetail{}, err
	}
	for _, p := range listed {
		if p.Path == q.Path {
			result, err := pluginRead.call(ctx, s, p.source)
			return result.Plugin, err
		}
	}
	return pluginDetail{}, executor.Errorf(executor.InvalidInput, "Codex lists no plugin with the path %.200q", q.Path).
		WithRemedy("take the path from the result of plugins.list")
}
