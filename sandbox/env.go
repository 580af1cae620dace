package sandbox

import (
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Env says which variables an agent and its commands get. The zero value passes
// everything but credentials.
type Env struct {
	Set                map[string]string // env: values for the agent, replacing inherited ones
	Pass               []string          // pass_env: credentials for the agent alone
	Commands           []string          // command_env: credentials that its commands see too
	InheritCredentials bool              // inherit_environment_credentials: the agent gets them all
	Known              []string          // further credentials, such as those that other agents are passed
}

// Filter returns the agent's environment, never nil, and the names in it that
// its commands must not see. Both are sorted by name.
//
// A variable is a credential by its name ([IsCredential]) or because its value
// holds a password, as a database URL may. Proxy settings reach the agent even
// so. Pillion's and go-plugin's own variables never pass.
func (e Env) Filter(environ []string) (agent, hidden []string) {
	return e.filter(runtime.GOOS, environ)
}

func (e Env) filter(goos string, environ []string) (agent, hidden []string) {
	key := func(name string) string {
		if goos == "windows" {
			return strings.ToUpper(name)
		}
		return name
	}
	listed := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return key(n) == key(name) })
	}
	type variable struct {
		name, value string
		set         bool
	}
	vars := map[string]variable{}
	gitSecret := false
	for _, entry := range environ {
		if name, value, ok := strings.Cut(entry, "="); ok && name != "" {
			vars[key(name)] = variable{name: name, value: value}
			gitSecret = gitSecret || isGitSetting(name) && holdsSecret(value)
		}
	}
	for name, value := range e.Set {
		vars[key(name)] = variable{name, value, true}
	}

	agent = make([]string, 0, len(vars))
	for _, k := range slices.Sorted(maps.Keys(vars)) {
		v := vars[k]
		proxy := isProxy(v.name)
		declared := (listed(e.Known, v.name) || listed(e.Pass, v.name)) && !proxy && !isBasic(v.name)
		secret := declared || IsCredential(v.name) || holdsSecret(v.value) ||
			proxy && strings.Contains(v.value, "@") ||
			gitSecret && isGitSetting(v.name) // git fails if only a part of these is missing
		passed, shown := listed(e.Pass, v.name), listed(e.Commands, v.name)
		wanted := v.set || proxy || passed || shown || e.InheritCredentials
		if isOurs(v.name) || secret && !wanted {
			continue
		}
		agent = append(agent, v.name+"="+v.value)
		if secret && !shown {
			hidden = append(hidden, v.name)
		}
	}
	return agent, hidden
}

// IsCredential reports whether a variable's name suggests a secret, in any
// letter case. In doubt it says yes.
func IsCredential(name string) bool {
	name = strings.ToUpper(name)
	return credentialName().MatchString(harmlessName().ReplaceAllString(name, "-"))
}

var (
	credentialName = lazyRegexp(`KEY|TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|PASSCODE|CREDENTIAL|COOKIE|MNEMONIC|` +
		`CONNECTION_?STRING|^SSHPASS$|^(OP|BW)_SESSION|[^A-Z]PWD$|_HEADERS$|` +
		`(^|[^A-Z])(PAT|PASS|PW|O?AUTH|AUTHORIZATION|BEARER|JWT|DSN|CREDS?|WEBHOOK)([^A-Z]|$)`)
	harmlessName = lazyRegexp(`KEY(BOARD|MAP|TIMEOUT|WORD|CLOAK)|(HOT|MON|TUR)KEY|TOKENIZER|TIKTOKEN|` +
		`MAX_([A-Z]+_)?TOKENS|AUTH_(TYPE|METHOD|MODE)$|^GIT_CONFIG_KEY_|^INIT_PWD$`)
	secretValue = lazyRegexp(`(?i)://[^/\s:]*:[^/\s]+@|https?://[\w-]{20,}@|\b(password|pwd)=[^\s;&]|` +
		`authorization[:=]|PRIVATE KEY-----`)
)

func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func holdsSecret(value string) bool { return secretValue().MatchString(value) }

func isProxy(name string) bool {
	return slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}, strings.ToUpper(name))
}

// isBasic reports whether no program can do without a variable, even if someone lists it as a credential.
func isBasic(name string) bool {
	return slices.Contains([]string{"PATH", "HOME", "USER", "SHELL", "LANG", "TERM", "TMPDIR", "SYSTEMROOT", "USERPROFILE"}, strings.ToUpper(name))
}

func isGitSetting(name string) bool {
	return name == "GIT_CONFIG_COUNT" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
}

func isOurs(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasPrefix(name, "PILLION_") || slices.Contains([]string{
		"PLUGIN_MIN_PORT", "PLUGIN_MAX_PORT", "PLUGIN_PROTOCOL_VERSIONS", "PLUGIN_CLIENT_CERT",
		"PLUGIN_UNIX_SOCKET_DIR", "PLUGIN_UNIX_SOCKET_GROUP", "PLUGIN_MULTIPLEX_GRPC",
	}, name)
}
