//go:build !linux

package pgtest

import "os/exec"

// Unprivileged runs cmd in dir. Off Linux the tests must not run as root, which PostgreSQL refuses.
func Unprivileged(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	return nil
}
