package shared

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/pillion-dev/pillion/host/config"
)

// An Account is the variables that say whose agents a host runs, each with a digest of its value.
type Account map[string]string

// OwnAccount returns the account that this process's environment gives those executors.
func OwnAccount(executors map[string]config.Executor) Account {
	a := Account{}
	for _, e := range executors {
		for _, name := range append([]string{"CODEX_HOME"}, e.PassEnv...) {
			if _, configured := e.Env[name]; !configured {
				a[name] = digest(name)
			}
		}
	}
	return a
}

// Differences names the variables that have another value in this process.
func (a Account) Differences() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a)), func(name string) bool { return a[name] == digest(name) })
}

func digest(variable string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(os.Getenv(variable))))
}
