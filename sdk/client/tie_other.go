//go:build !linux

package client

import (
	"os"
	"os/exec"
)

// tieToHost has nothing to add here: a plugin ends when its stdin closes.
func tieToHost(*exec.Cmd) {}

func killGroup(process *os.Process) { _ = process.Kill() }
