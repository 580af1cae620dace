package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pillion-dev/pillion/catalog"
)

// The ids of the options.
const (
	optionSummary     = "summary"
	optionPersonality = "personality"
	optionServiceTier = "serviceTier"
	optionWebSearch   = "webSearch"
)

// models returns what can be picked, and the model that Codex itself would use.
func (s *server) models(listed []modelInfo, user *userConfig) (models []catalog.Model, own string) {
	own = user.Model
	for _, m := range listed {
		if m.IsDefault {
			own = cmp.Or(own, m.Model)
		}
	}
	// A custom provider's model is in no listing.
	for _, id := range []string{own, s.Model} {
		if id != "" && !slices.ContainsFunc(listed, func(m modelInfo) bool { return m.Model == id }) {
			listed = append(listed, modelInfo{Model: id, DefaultEffort: user.Effort})
		}
	}
	for _, m := range listed {
		model := catalog.Model{
			ID: m.Model, DisplayName: cmp.Or(m.DisplayName, m.Model), Description: m.Description,
			Hidden:     m.Hidden && m.Model != own && m.Model != s.Model,
			InputModes: []string{"text/plain"}, DefaultEffort: m.DefaultEffort, Options: s.options(m, user),
		}
		if m.InputModalities == nil || slices.Contains(m.InputModalities, "image") {
			model.InputModes = append(model.InputModes, "image/png", "image/jpeg", "image/gif", "image/webp")
		}
		for _, e := range m.Efforts {
			model.Efforts = append(model.Efforts, catalog.Value{ID: e.Effort, Description: e.Description})
		}
		if len(m.Efforts) == 0 && m.DefaultEffort != "" {
			model.Efforts = []catalog.Value{{ID: m.DefaultEffort}}
		}
		models = append(models, model)
	}
	return models, own
}

// options each have a default, because Codex keeps a value that a later turn leaves out.
func (s *server) options(m modelInfo, user *userConfig) []catalog.Option {
	options := []catalog.Option{{
		ID: optionSummary, DisplayName: "Reasoning summary", Description: "How much of its reasoning the model reports.",
		Default: cmp.Or(user.Summary, "auto"),
		Values: []catalog.Value{
			{ID: "auto", Description: "As the model sees fit"}, {ID: "concise", Description: "A short summary"},
			{ID: "detailed", Description: "A full summary"}, {ID: "none", Description: "No summary"},
		},
	}}
	if m.SupportsPersonality {
		options = append(options, catalog.Option{
			ID: optionPersonality, DisplayName: "Personality", Description: "The tone of the answers.", Default: "none",
			Values: []catalog.Value{
				{ID: "none", Description: "The model's own"}, {ID: "friendly", Description: "Warm"}, {ID: "pragmatic", Description: "To the point"},
			},
		})
	}
	if s.legacy {
		return options
	}
	if len(m.ServiceTiers) > 0 {
		tier := catalog.Option{
			ID: optionServiceTier, DisplayName: "Speed", Description: "The provider's service tier.", Default: "default",
			Values: []catalog.Value{{ID: "default", Description: "Standard speed"}},
		}
		for _, t := range m.ServiceTiers {
			tier.Values = append(tier.Values, catalog.Value{ID: t.ID, Description: t.Name + ": " + t.Description})
			if own := cmp.Or(user.ServiceTier, m.DefaultServiceTier); own == t.ID || strings.EqualFold(own, t.Name) {
				tier.Default = t.ID
			}
		}
		options = append(options, tier)
	}
	search := catalog.Option{
		ID: optionWebSearch, DisplayName: "Web search", Description: "Whether the model may search the web.",
		Default: cmp.Or(user.WebSearch, "cached"),
		Values: []catalog.Value{
			{ID: "disabled", Description: "No search"}, {ID: "cached", Description: "The provider's cache of the web"},
			{ID: "indexed", Description: "Pages in the provider's index"}, {ID: "live", Description: "The live web"},
		},
	}
	return append(options, search)
}
