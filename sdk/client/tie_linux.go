package client

import (
	"os"
	"os/exec"
	"syscall"
)

// tieToHost has the kernel end even a plugin that ignores its stdin. A group of
// its own keeps Ctrl-C from the plugin, which must finish the host's last runs.
func tieToHost(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killGroup ends the plugin and whatever it started.
func killGroup(process *os.Process) { _ = syscall.Kill(-process.Pid, syscall.SIGKILL) }
