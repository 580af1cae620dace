// Package e2e holds the acceptance tests. They use the built binary as its users do: over HTTP,
// with the real agents behind it and a scripted model behind those.
package e2e
