package cli

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/host/config"
)

func (a *app) token() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "token",
		Short:   "Print the token that clients use",
		Long:    "Print the token that clients use: PILLION_TOKEN or the configured one, or else the one that the host generated.",
		Example: `  curl -H "Authorization: Bearer $(pillion token)" http://127.0.0.1:7420/v1/catalog`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			token, err := a.clientToken()
			if errors.Is(err, fs.ErrNotExist) { // a host generates it when it first starts
				var c *client.Client
				if c, err = client.Connect(cmd.Context(), a.sources); err != nil {
					return err
				}
				c.Close()
				if token, err = a.clientToken(); errors.Is(err, fs.ErrNotExist) {
					err = errors.New("the running host was given its token in PILLION_TOKEN, which is not set here")
				}
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return display.JSON(a.out, map[string]string{"token": token})
			}
			a.out.Say(display.Plain, "%s", token)
			return nil
		},
	})
}

func (a *app) clientToken() (string, error) {
	cfg, err := config.Load(a.sources)
	if err != nil || cfg.Token != "" {
		return cfg.Token, err
	}
	return config.ReadSecret(filepath.Join(cfg.StateDir, "token"))
}
