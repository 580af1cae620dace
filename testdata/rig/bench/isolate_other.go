//go:build !linux

package main

import "github.com/pillion-dev/pillion/testdata/rig"

func loopbackOnly(rig.T) bool  { return false }
func rerunIsolated(rig.T) bool { return false }
