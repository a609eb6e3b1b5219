package client

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// startTied has the kernel end even a plugin that ignores its stdin. A group of
// its own keeps Ctrl-C from the plugin, which must finish the host's last runs.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	var tie [2]int
	if err := syscall.Pipe2(tie[:], syscall.O_CLOEXEC); err != nil {
		return nil, err
	}
	pluginEnd, hostEnd := os.NewFile(uintptr(tie[0]), "tie"), os.NewFile(uintptr(tie[1]), "tie")
	defer pluginEnd.Close()
	cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}, []*os.File{pluginEnd}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, hostEnd.Close())
	}
	// The parent-death signal reaches only the process itself, which may be a script that starts the real one.
	// A pipe can signal a whole group, and this one does so when the host's end closes.
	for _, setting := range [][2]int{{syscall.F_SETOWN, -cmd.Process.Pid}, {syscall.F_SETSIG, int(syscall.SIGKILL)}, {syscall.F_SETFL, syscall.O_ASYNC}} {
		_, _, _ = syscall.Syscall(syscall.SYS_FCNTL, uintptr(tie[0]), uintptr(setting[0]), uintptr(setting[1])) // a sandbox may refuse
	}
	return func() { _ = hostEnd.Close() }, nil
}

// killGroup ends the plugin and whatever it started.
func killGroup(process *os.Process) { _ = syscall.Kill(-process.Pid, syscall.SIGKILL) }
