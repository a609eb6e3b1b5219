//go:build !windows

package cli

// runAsService has nothing to do here, where a service manager sends signals and keeps stderr.
func (*app) runAsService([]string) (code int, served bool) { return 0, false }
