package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/executor/executortest"
	"github.com/pillion-dev/pillion/sandbox"
)

const promptNames = "answer, long, ask, structured, instructions, tool or env"

func (a *app) checkPlugin() *cobra.Command {
	var o executortest.Options
	var settings string
	var prompts []string
	var env sandbox.Env
	cmd := a.withJSON(&cobra.Command{
		Use:   "check PATH",
		Short: "Test whether the plugin at PATH keeps the contract",
		Long:  "Test whether the plugin at PATH keeps the contract. This runs real turns, which may cost tokens.",
		Args:  cobra.ExactArgs(1),
	})
	flags := cmd.Flags()
	flags.StringVar(&settings, "settings", "", "the plugin's settings, as a `JSON` object")
	flags.StringArrayVar(&prompts, "prompt", nil, "`NAME=TEXT`: the prompt for a check; NAME is "+promptNames)
	flags.StringArrayVar(&env.Pass, "pass-env", nil, "a credential `variable` that the plugin needs")
	flags.DurationVar(&o.Timeout, "timeout", time.Minute, "how long each check may take")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, err := program(args[0])
		if err != nil {
			return err
		}
		if _, err := parseSettings(settings); err != nil {
			return err
		} else if settings != "" {
			o.Config.Settings = json.RawMessage(settings)
		}
		if o.Prompts, err = parsePrompts(prompts); err != nil {
			return err
		}
		if o.Config.Dir, err = os.Getwd(); err != nil {
			return err
		}
		process := executor.Process{Path: path}
		process.Env, o.Config.HiddenEnv = env.Filter(os.Environ())
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
		defer stop()
		results := executortest.CheckProgram(ctx, process, o)
		if ctx.Err() != nil {
			return exit{code: exitCanceled}
		}

		var findings []finding
		for _, r := range results {
			findings = append(findings, finding{Name: r.Name, Verdict: verdict(r.Verdict), Detail: r.Detail})
		}
		return a.report(findings)
	}
	return cmd
}

func parsePrompts(flags []string) (prompts executortest.Prompts, err error) {
	for _, flag := range flags {
		name, text, ok := strings.Cut(flag, "=")
		data, _ := json.Marshal(map[string]string{name: text})
		decoder := json.NewDecoder(bytes.NewReader(data))
		if decoder.DisallowUnknownFields(); !ok || decoder.Decode(&prompts) != nil {
			return prompts, usagef("--prompt takes NAME=TEXT, where NAME is %s", promptNames)
		}
	}
	return prompts, nil
}
