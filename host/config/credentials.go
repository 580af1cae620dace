package config

import (
	"cmp"
	"maps"
	"strings"
	"unicode"

	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

// Caller returns who holds the credential with that id, if there is one.
func (c Config) Caller(id string) (api.Caller, bool) {
	cred, ok := c.Credentials[id]
	return api.Caller{
		Principal: cmp.Or(cred.Principal, id), Credential: id,
		Executors: cred.Executors, MaxSandbox: cred.MaxSandbox, MayApprove: cred.MayApprove, MayOperate: cred.MayOperate,
	}, ok
}

func (r *resolver) credentials(c *Config) {
	c.Token = strings.TrimSpace(c.Token)
	r.bearer("token", c.Token)
	holders := map[string]string{c.Token: "token"}
	c.Credentials = maps.Clone(c.Credentials)
	for id, cred := range sorted(c.Credentials) {
		key := "credentials." + id
		if err := CheckID(id); err != nil {
			r.add(key, "%v", err)
		}
		cred.Principal = cmp.Or(cred.Principal, id)
		cred.SecretFile = r.env.abs("", cred.SecretFile)
		c.Private = append(c.Private, cred.SecretFile)
		if cred.SecretEnv != "" {
			c.SecretEnv = append(c.SecretEnv, cred.SecretEnv)
		}
		if cred.Secret == "" {
			cred.Secret = r.secret(key, cred)
		}
		if other, taken := holders[cred.Secret]; taken && cred.Secret != "" {
			r.add(key, "has the same secret as %s; give each its own", other)
		}
		holders[cred.Secret] = key

		if cred.Username == "" {
			r.bearer(key, cred.Secret)
		} else if strings.Contains(cred.Username, ":") {
			r.add(key+".username", "cannot hold a colon")
		}
		choice(r, key+".max_sandbox", &cred.MaxSandbox, "", sandbox.Modes()...)
		r.known(key+".executors", c, cred.Executors...)
		c.Credentials[id] = cred
	}
}

func (r *resolver) secret(key string, cred Credential) (secret string) {
	switch {
	case (cred.SecretFile == "") == (cred.SecretEnv == ""):
		r.add(key, oneSecret)
	case cred.SecretEnv != "":
		if secret = strings.TrimSpace(r.env.get(cred.SecretEnv)); secret == "" {
			r.add(key+".secret_env", "the variable %s is not set", cred.SecretEnv)
		}
	default:
		var err error
		if secret, err = ReadSecret(cred.SecretFile); err != nil {
			r.add(key+".secret_file", "%v", err)
		}
	}
	return secret
}

const oneSecret = "set exactly one of secret, secret_file and secret_env"

// bearer refuses a token that no client could put in a header.
func (r *resolver) bearer(key, token string) {
	if strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c >= unicode.MaxASCII }) {
		r.add(key, "a token must be one word of printable ASCII")
	}
}
