package a2a

import (
	"cmp"
	"encoding/json"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pillion-dev/pillion/executor"
)

const schema = `{
  "type": "object",
  "required": ["url"],
  "additionalProperties": false,
  "properties": {
    "url": {"type": "string", "description": "The remote agent's address, or that of its card."},
    "token": {"type": "string", "writeOnly": true, "description": "Its credential."},
    "token_file": {"type": "string", "description": "A file that holds the credential."},
    "token_env": {"type": "string", "description": "A variable that holds the credential. Name it in pass_env too."},
    "token_header": {"type": "string", "pattern": "^[A-Za-z0-9_-]+$", "description": "The header for the credential, if it is no bearer token."},
    "allow_http": {"type": "boolean", "description": "Send the credential unencrypted to another machine."},
    "executor": {"type": "string", "description": "Which executor of a remote Pillion; by default, its default."},
    "timeout": {"type": "string", "default": "30s", "pattern": "^([0-9.]+(ms|s|m|h))+$", "description": "How long the remote may leave a call unanswered."}
  }
}`

type settings struct {
	URL         string `json:"url"`
	Token       string `json:"token"`
	TokenFile   string `json:"token_file"`
	TokenEnv    string `json:"token_env"`
	TokenHeader string `json:"token_header"`
	AllowHTTP   bool   `json:"allow_http"`
	Executor    string `json:"executor"`
	Timeout     string `json:"timeout"`

	key     string // of the executor in the configuration, for remedies
	base    *url.URL
	timeout time.Duration
}

func parseSettings(c executor.Config) (*settings, error) {
	s := &settings{key: "executors." + c.ID}
	refuse := func(format string, args ...any) (*settings, error) {
		return nil, executor.Errorf(executor.Unavailable, "%s.settings: "+format, append([]any{s.key}, args...)...)
	}
	err := json.Unmarshal(c.Settings, s)
	if err != nil {
		return refuse("%v", err)
	}
	if s.timeout, err = time.ParseDuration(cmp.Or(s.Timeout, "30s")); err != nil || s.timeout <= 0 {
		return refuse("timeout must be a positive duration, such as 30s")
	}
	if s.base, err = url.Parse(s.URL); err != nil || s.base.Hostname() == "" || s.base.Scheme != "http" && s.base.Scheme != "https" {
		return refuse("url must be an address such as https://agent.example.com")
	}
	s.base.Host = strings.ToLower(s.base.Host)
	sources := slices.DeleteFunc([]string{s.Token, s.TokenFile, s.TokenEnv}, func(source string) bool { return source == "" })
	switch host := s.base.Hostname(); {
	case s.base.User != nil:
		return refuse("url must hold no user or password; use token, token_file or token_env")
	case len(sources) > 1:
		return refuse("set only one of token, token_file and token_env")
	case len(sources) > 0 && s.base.Scheme == "http" && !s.AllowHTTP && host != "localhost" && !net.ParseIP(host).IsLoopback():
		return refuse("the credential would go to %s unencrypted; use https, or set allow_http on a network that you trust", host)
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(s.TokenFile), "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return refuse("token_file: %v", err)
		}
		s.TokenFile = filepath.Join(home, rest)
	} else if s.TokenFile != "" && !filepath.IsAbs(s.TokenFile) {
		s.TokenFile = filepath.Join(c.Dir, s.TokenFile)
	}
	return s, nil
}

// credential is read for each call, so a file can be rotated. It is empty if none is configured.
func (s *settings) credential() (string, error) {
	token, remedy := s.Token, "check "+s.key+".settings.token"
	switch {
	case s.TokenFile != "":
		data, err := os.ReadFile(s.TokenFile)
		if remedy += "_file"; err != nil {
			return "", executor.Errorf(executor.AuthRequired, "the credential cannot be read: %v", err).WithRemedy("%s", remedy)
		}
		token = string(data)
	case s.TokenEnv != "":
		token, remedy = os.Getenv(s.TokenEnv), "set "+s.TokenEnv+" and name it in "+s.key+".pass_env; names that begin with PILLION_ never pass"
	case token == "":
		return "", nil
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\uFEFF"))
	if token == "" || strings.ContainsFunc(token, func(c rune) bool { return c < ' ' || c > '~' }) {
		return "", executor.Errorf(executor.AuthRequired, "the credential is empty, or is not one line of ASCII").WithRemedy("%s", remedy)
	}
	return token, nil
}
