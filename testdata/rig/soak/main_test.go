package main

import (
	"testing"
	"time"
)

// The campaign has one fault of each kind.
func TestShortCampaign(t *testing.T) {
	r := run(t, settings{seed: 1, leastTurns: 40, faultCount: len(causes), clients: 3, silence: 2 * time.Second})
	r.report(t, t.Output())
	if len(r.turns) < 40 || len(r.faults) != len(causes) || len(r.requests) == 0 || len(r.endings) == 0 {
		t.Errorf("it had %d turns, %d faults, %d requests to the model and %d ends in the log", len(r.turns), len(r.faults), len(r.requests), len(r.endings))
	}
}
