package pgtest

import (
	"os"
	"os/exec"
	"syscall"
)

const nobody = 65534

// Unprivileged makes cmd end with the tests and, under root, which PostgreSQL refuses, run as nobody in dir.
func Unprivileged(cmd *exec.Cmd, dir string) error {
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(dir, nobody, nobody)
}
