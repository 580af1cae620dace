package codex

// What Codex says of itself: its configuration, models, account and extensions.

type initializeParams struct {
	ClientInfo   clientInfo         `json:"clientInfo"`
	Capabilities clientCapabilities `json:"capabilities"`
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type clientCapabilities struct {
	ExperimentalAPI bool     `json:"experimentalApi"`
	OptOut          []string `json:"optOutNotificationMethods"`
}

type initializeResult struct {
	UserAgent string `json:"userAgent"` // "CLIENT/VERSION (…"
}

type windowsReadinessResult struct {
	Status string `json:"status" enum:"ready"`
}

type configResult struct {
	Config userConfig `json:"config"`
}

// userConfig is the user's config.toml.
type userConfig struct {
	Model        string `json:"model"`
	Effort       string `json:"model_reasoning_effort"`
	Summary      string `json:"model_reasoning_summary"`
	ServiceTier  string `json:"service_tier"`
	WebSearch    string `json:"web_search" enum:"disabled,cached,indexed,live"`
	Instructions string `json:"developer_instructions"`
	Provider     string `json:"model_provider"`

	GuideNames  []string `json:"project_doc_fallback_filenames" schema:"open"`
	RootMarkers []string `json:"project_root_markers" schema:"open"`

	Providers map[string]struct {
		EnvKey     string            `json:"env_key"`
		EnvHeaders map[string]string `json:"env_http_headers"` // a variable's name, by header
	} `json:"model_providers" schema:"open"`
	Shell shellPolicy `json:"shell_environment_policy" schema:"open"`
}

type modelListParams struct {
	pageParams
	IncludeHidden bool `json:"includeHidden"`
}

type modelInfo struct {
	Model           string   `json:"model"`
	DisplayName     string   `json:"displayName"`
	Description     string   `json:"description"`
	Hidden          bool     `json:"hidden"`
	IsDefault       bool     `json:"isDefault"`
	InputModalities []string `json:"inputModalities" enum:"image"`
	DefaultEffort   string   `json:"defaultReasoningEffort"`
	Efforts         []struct {
		Effort      string `json:"reasoningEffort"`
		Description string `json:"description"`
	} `json:"supportedReasoningEfforts"`
	SupportsPersonality bool   `json:"supportsPersonality"`
	DefaultServiceTier  string `json:"defaultServiceTier"`
	ServiceTiers        []struct {
		ID          string `json:"id"`
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"serviceTiers"`
}

type accountResult struct {
	Account      *none `json:"account"`
	RequiresAuth bool  `json:"requiresOpenaiAuth"`
}

type loginParams struct {
	Type   string `json:"type" enum:"chatgpt,chatgptDeviceCode,apiKey"`
	APIKey string `json:"apiKey,omitempty"`
}

type loginResult struct {
	LoginID         string `json:"loginId"`
	AuthURL         string `json:"authUrl"`
	VerificationURL string `json:"verificationUrl"`
	UserCode        string `json:"userCode"`
}

type loginRef struct {
	LoginID string `json:"loginId"`
}

type loginOutcome struct {
	Error string `json:"error"`
}

type rateLimitsResult struct {
	RateLimits struct {
		PlanType  string      `json:"planType,omitempty"`
		Primary   *rateWindow `json:"primary,omitempty"`
		Secondary *rateWindow `json:"secondary,omitempty"`
		Credits   *struct {
			Balance   string `json:"balance,omitempty"`
			Unlimited bool   `json:"unlimited"`
		} `json:"credits,omitempty"`
	} `json:"rateLimits"`
}

type rateWindow struct {
	UsedPercent int   `json:"usedPercent"`
	Minutes     int64 `json:"windowDurationMins,omitempty"`
	ResetsAt    int64 `json:"resetsAt,omitempty" jsonschema:"In Unix seconds."`
}

type folders struct {
	Cwds []string `json:"cwds,omitempty"`
}

type skillsParams struct {
	folders
	ForceReload bool `json:"forceReload"`
}

type skillsResult struct {
	Data []struct {
		Skills []skill `json:"skills"`
	} `json:"data"`
}

type skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path"`
	Enabled     bool   `json:"enabled"`
}

type app struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Description  string `json:"description"`
	IsAccessible bool   `json:"isAccessible"`
	IsEnabled    bool   `json:"isEnabled"`
}

type pluginListResult struct {
	Marketplaces []struct {
		Name    string          `json:"name"`
		Path    string          `json:"path"` // empty for a remote one
		Plugins []pluginSummary `json:"plugins"`
	} `json:"marketplaces"`
}

type pluginSummary struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Installed bool   `json:"installed"`
	Enabled   bool   `json:"enabled"`
	Interface struct {
		ShortDescription string `json:"shortDescription"`
	} `json:"interface"`
}

type pluginReadParams struct {
	PluginName        string `json:"pluginName"`
	MarketplacePath   string `json:"marketplacePath,omitempty"`
	RemoteMarketplace string `json:"remoteMarketplaceName,omitempty"`
}

type pluginReadResult struct {
	Plugin pluginDetail `json:"plugin"`
}

type pluginDetail struct {
	Description string   `json:"description"`
	Skills      []skill  `json:"skills"`
	MCPServers  []string `json:"mcpServers"`
	Apps        []struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	} `json:"apps"`
}
