//go:build !linux

package client

import (
	"os"
	"os/exec"
)

// startTied has nothing to add here: a plugin ends when its stdin closes.
func startTied(cmd *exec.Cmd) (untie func(), err error) { return func() {}, cmd.Start() }

func killGroup(process *os.Process) { _ = process.Kill() }
