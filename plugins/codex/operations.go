package codex

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pillion-dev/pillion/catalog"
	"github.com/pillion-dev/pillion/executor"
)

// The operations that other code names.
const (
	reviewOperation  = "review.start"
	compactOperation = "compact"
	execOperation    = "exec.start"
	loginOperation   = "login.start"
)

// An operation is short if it has a perform function, and otherwise comes to Run.
type operation struct {
	catalog.Operation
	perform func(context.Context, *server, executor.Call) (any, error)
}

var allOperations = sync.OnceValue(func() []operation {
	const (
		read, write, execute, account = catalog.RiskRead, catalog.RiskWrite, catalog.RiskExecute, catalog.RiskAccount
		onExecutor, onContext, onTask = catalog.ScopeExecutor, catalog.ScopeContext, catalog.ScopeTask
	)
	return []operation{
		short("skills.list", read, onExecutor, "List the skills that a message can name.", listing((*server).skills)),
		short("apps.list", read, onExecutor, "List the apps that a message can mention.", listing((*server).apps)),
		short("plugins.list", read, onExecutor, "List the Codex plugins that a message can mention.", listing((*server).plugins)),
		short("plugins.read", read, onExecutor, "Describe one Codex plugin.", readPlugin),
		short("rate_limits.read", read, onExecutor, "Read how much of the account's allowance is used.", readRateLimits),
		long[reviewRequest](reviewOperation, write, onExecutor, "Review changes, in a conversation or a new one. The review is the task's answer."),
		long[none](compactOperation, write, onContext, "Replace the conversation's history with a summary."),
		long[execRequest](execOperation, execute, onExecutor, "Run a command in the sandbox, without the model."),
		short("exec.write", execute, onTask, "Write to a running command's input, or close it.", writeExec),
		short("exec.resize", execute, onTask, "Resize a running command's terminal.", resizeExec),
		short("exec.terminate", execute, onTask, "End a running command.", terminateExec),
		short(loginOperation, account, onExecutor, "Log Codex in. Readiness follows when the login is done.", startLogin),
		short("login.cancel", account, onExecutor, "Give up a login that is in progress.", cancelLogin),
		short("logout", account, onExecutor, "Log Codex out.", logOut),
	}
})

func long[P any](name string, risk catalog.Risk, scope catalog.Scope, description string) operation {
	return operation{Operation: catalog.Operation{Name: name, Description: description, Risk: risk, Scope: scope, Long: true, Params: schemaOf[P]()}}
}

func short[P, R any](name string, risk catalog.Risk, scope catalog.Scope, description string,
	perform func(context.Context, *server, executor.Call, P) (R, error),
) operation {
	o := long[P](name, risk, scope, description)
	o.Long, o.Result = false, schemaOf[R]()
	o.perform = func(ctx context.Context, s *server, c executor.Call) (any, error) {
		params, err := paramsOf[P](c.Operation)
		if err != nil {
			return nil, err
		}
		return perform(ctx, s, c, params)
	}
	return o
}

func paramsOf[P any](o executor.Operation) (params P, _ error) {
	if len(o.Params) == 0 {
		return params, nil
	}
	if err := json.Unmarshal(o.Params, &params); err != nil {
		return params, executor.Errorf(executor.InvalidInput, "the parameters of %s: %v", o.Name, err)
	}
	return params, nil
}

func schemaOf[T any]() json.RawMessage {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err)
	}
	annotate(schema, reflect.TypeFor[T]())
	data, _ := json.Marshal(schema) // A generated schema encodes.
	return data
}

// annotate gives a struct's schema the keywords in its fields' tags.
func annotate(schema *jsonschema.Schema, t reflect.Type) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		if property == nil {
			continue
		}
		property.Title, property.Format, property.WriteOnly = field.Tag.Get("title"), field.Tag.Get("format"), field.Tag.Get("writeOnly") == "true"
		if values, ok := field.Tag.Lookup("enum"); ok {
			for value := range strings.SplitSeq(values, ",") {
				property.Enum = append(property.Enum, value)
			}
		} else if field.Type.Kind() == reflect.Struct {
			annotate(property, field.Type)
		}
	}
}

func (c config) offers(name string) bool { return c.Exec || !strings.HasPrefix(name, "exec.") }

func (s *server) operations() (offered []catalog.Operation) {
	for _, o := range allOperations() {
		// An older Codex takes a model and a sandbox only with a message.
		if s.offers(o.Name) && (!s.legacy || o.Name != reviewOperation && o.Name != compactOperation) {
			offered = append(offered, o.Operation)
		}
	}
	return offered
}

func noOperation(name string) error {
	return executor.Errorf(executor.Unsupported, "the operation %.80q is not offered", name)
}

// Operate performs a short operation.
func (e *Executor) Operate(ctx context.Context, c executor.Call) (result json.RawMessage, _ error) {
	for _, o := range allOperations() {
		if o.Name == c.Name && !o.Long && e.config.offers(o.Name) {
			err := e.use(ctx, func(s *server) error {
				value, err := o.perform(ctx, s, c)
				if err == nil {
					result, err = json.Marshal(value)
				}
				return s.explain(err)
			})
			return result, err
		}
	}
	return nil, noOperation(c.Name)
}

type reviewRequest struct {
	Target reviewTarget `json:"target"`
}

// longOperation returns the beginning of an operation that runs as a turn of the thread.
func (s *server) longOperation(t *executor.Turn) (beginning, error) {
	var request reviewRequest
	var err error
	switch t.Operation.Name {
	case reviewOperation:
		if request, err = paramsOf[reviewRequest](*t.Operation); err == nil {
			err = request.Target.check()
		}
	case compactOperation:
		if t.Conversation.Thread == "" {
			err = executor.Errorf(executor.InvalidInput, "the conversation has no history to compact")
		}
	default:
		err = noOperation(t.Operation.Name)
	}
	return func(settings threadSettings) (turnResult, error) {
		// Neither call takes settings, so it would run with the last turn's.
		ctx := context.Background()
		if err := threadUpdate.do(ctx, s, settings); err != nil {
			return turnResult{}, err
		}
		if t.Operation.Name == compactOperation {
			return turnResult{}, threadCompact.do(ctx, s, settings.threadRef)
		}
		return reviewStart.call(ctx, s, reviewParams{settings.threadRef, request.Target})
	}, err
}

// check refuses a target that lacks its field, or has another type's, which Codex would ignore.
func (t reviewTarget) check() error {
	for _, field := range []struct{ kind, name, value string }{
		{"baseBranch", "branch", t.Branch}, {"commit", "sha", t.SHA}, {"custom", "instructions", t.Instructions},
	} {
		if (t.Type == field.kind) == (strings.TrimSpace(field.value) == "") {
			return executor.Errorf(executor.InvalidInput, "target.%s is required for the type %s, and for no other", field.name, field.kind)
		}
	}
	// Codex passes the branch to git, outside the sandbox.
	if strings.HasPrefix(strings.TrimSpace(t.Branch), "-") {
		return executor.Errorf(executor.InvalidInput, "target.branch: %.200q is not the name of a branch", t.Branch)
	}
	return nil
}
