package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/client"
	"github.com/pillion-dev/pillion/cmd/pillion/internal/display"
	"github.com/pillion-dev/pillion/executor"
	"github.com/pillion-dev/pillion/host/api"
	"github.com/pillion-dev/pillion/sandbox"
)

const loginTimeout = 15 * time.Minute

// A login knows no agent: the schemas of the executor's login operation say what to ask and to show.
type login struct {
	*app
	params map[string]string
	secret string
	again  bool
}

func (a *app) login() *cobra.Command {
	l := &login{app: a}
	var id string
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Log an executor in to its provider",
		Example: `  pillion login
  pillion login --param method=device_code
  pillion login --secret apiKey < key.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return l.run(cmd.Context(), id) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&id, "executor", "e", "", "the executor's `id`")
	flags.StringToStringVar(&l.params, "param", nil, "`NAME=VALUE`: a parameter of the executor's login")
	flags.StringVar(&l.secret, "secret", "", "read the parameter with this `name` from standard input, unseen")
	flags.BoolVar(&l.again, "again", false, "log in even if the executor is ready")
	a.completeFlag(cmd, "executor", executorIDs)
	return cmd
}

func (l *login) run(ctx context.Context, id string) error {
	c, err := client.ConnectAsCaller(ctx, l.sources)
	if err != nil {
		return err
	}
	defer c.Close()
	e, err := c.Executor(ctx, id)
	if err != nil {
		return err
	}
	operation, err := e.Operation(e.LoginOperation)
	switch {
	case err != nil && e.Readiness != catalog.Ready:
		return errors.New(trouble(e.ID, e.Reason, e.Remedy))
	case err != nil:
		return usagef("%s has no login of its own", e.ID)
	case e.Readiness == catalog.Ready && !l.again && l.secret == "" && len(l.params) == 0:
		l.out.Say(display.Plain, "%s is ready. To log in all the same, add --again.", e.ID)
		return nil
	}

	f := l.newFollower(ctx)
	defer f.close()
	ctx, cancel := context.WithTimeout(f.interrupted, loginTimeout)
	defer cancel()
	err = l.perform(ctx, c, f, e, operation)
	switch {
	case f.interrupted.Err() != nil:
		return exit{code: exitCanceled}
	case ctx.Err() != nil:
		return fmt.Errorf("the login was not finished within %s; run pillion login again", span(loginTimeout))
	}
	return err
}

func (l *login) perform(ctx context.Context, c *client.Client, f *follower, e catalog.Executor, operation catalog.Operation) error {
	params, err := l.gather(ctx, f.keyboard, schemaOf(operation.Params))
	if err != nil {
		return err
	}
	outcome, err := c.Operate(ctx, e.ID, operation.Name, api.OperationCall{Params: params})
	if err != nil {
		return err
	}
	if outcome.Task != nil {
		f.owns, f.forgets = true, true
		if err := f.follow(c, func(ctx context.Context) (*client.Stream, error) { return c.Subscribe(ctx, outcome.Task.ID) }); err != nil {
			return err
		}
	}

	var all catalog.Catalog
	switch unfinished := l.showSteps(outcome.Result, schemaOf(operation.Result)); {
	case !unfinished:
		all, err = c.Refresh(ctx)
	case e.Readiness == catalog.Ready: // so its readiness cannot tell
		l.err.Say(display.Dim, "Press Ctrl-C once you have finished.")
		<-ctx.Done()
		return nil
	default:
		l.err.Say(display.Dim, "Waiting for you to finish…")
		all, err = c.AwaitCatalog(ctx, func(all catalog.Catalog) bool {
			now, _ := all.Executor(e.ID)
			return now.Readiness != catalog.Starting && (now.Readiness != e.Readiness || now.Reason != e.Reason)
		})
	}
	if err != nil {
		return err
	}
	if e, err = all.Executor(e.ID); err != nil {
		return err
	} else if e.Readiness != catalog.Ready {
		return errors.New(trouble(e.ID, e.Reason, e.Remedy))
	}
	l.out.Say(display.Green, "%s is logged in.", e.ID)
	return nil
}

// schemaOf returns an empty schema for a missing one. The host has checked the others.
func schemaOf(data json.RawMessage) *jsonschema.Schema {
	schema := new(jsonschema.Schema)
	_ = json.Unmarshal(data, schema)
	return schema
}

// gather returns the parameters from the flags, and asks for required ones that those leave out.
func (l *login) gather(ctx context.Context, keyboard *display.Keyboard, schema *jsonschema.Schema) (json.RawMessage, error) {
	params := map[string]any{}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(l.params)), strings.Fields(l.secret), schema.Required) {
		property, ok := schema.Properties[name]
		if !ok {
			return nil, usagef("this login has no parameter %q; it has %q", name, slices.Sorted(maps.Keys(schema.Properties)))
		} else if params[name] != nil {
			continue
		}
		secret := name == l.secret || property.WriteOnly || sandbox.IsCredential(name)
		text, given := l.params[name]
		var err error
		switch {
		case given:
		case keyboard != nil:
			q := executor.Question{Text: cmp.Or(property.Title, property.Description, name), Secret: secret}
			for _, value := range property.Enum {
				q.Choices = append(q.Choices, executor.Choice{Label: fmt.Sprint(value)})
			}
			text, err = l.ask(ctx, keyboard, q)
		case name == l.secret:
			text, err = l.piped()
		}
		if err != nil {
			return nil, err
		} else if text == "" {
			return nil, usagef("this login needs %s; give it with --param %[1]s=VALUE, or pipe it to --secret %[1]s", name)
		}
		if params[name] = text; property.Type != "" && property.Type != "string" && json.Valid([]byte(text)) {
			params[name] = json.RawMessage(text)
		}
	}
	return json.Marshal(params)
}

// showSteps shows what is left for the user to do, and reports whether there is any.
func (l *login) showSteps(result json.RawMessage, schema *jsonschema.Schema) (shown bool) {
	var fields map[string]any
	_ = json.Unmarshal(result, &fields) // any other result has nothing to show
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text, _ := fields[name].(string)
		if text == "" || name == "id" || strings.HasSuffix(name, "Id") {
			continue
		}
		property := cmp.Or(schema.Properties[name], &jsonschema.Schema{})
		l.out.Say(display.Plain, "%s:", strings.TrimSuffix(cmp.Or(property.Title, property.Description, name), "."))
		l.out.Say(display.Bold, "  %s", text)
		if shown = true; l.err.Terminal {
			browse(text)
		}
	}
	return shown
}
