package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
)

// serviceName is also the source of its events in the Application log.
const serviceName = "Tidemark"

// runAsService runs the command under the service manager, if that started this process.
func (a *app) runAsService(args []string) (code int, served bool) {
	if managed, err := svc.IsWindowsService(); err != nil || !managed {
		return 0, false
	}
	events, err := eventlog.Open(serviceName)
	if err != nil {
		return exitFailure, true
	}
	defer events.Close()
	a.stdout, a.stderr = io.Discard, eventWriter{events}
	if err := svc.Run(serviceName, windowsService{a, args}); err != nil {
		fmt.Fprintln(a.stderr, "cannot run as a service:", err)
		return exitFailure, true
	}
	return 0, true
}

type windowsService struct {
	*app
	args []string
}

// Execute turns the manager's controls into what signals do elsewhere.
func (s windowsService) Execute(_ []string, controls <-chan svc.ChangeRequest, status chan<- svc.Status) (ownCode bool, code uint32) {
	if !slices.ContainsFunc(s.args, func(arg string) bool { return strings.HasPrefix(arg, "--config") }) {
		fmt.Fprintln(s.stderr, "a service starts in the system folder; add --config and the file's whole path to its command")
		return true, exitUsage
	}
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	ended := make(chan int)
	go func() { ended <- s.execute(ctx, s.args) }()
	current := svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown | svc.AcceptParamChange}
	for {
		status <- current
		select {
		case code := <-ended:
			return code != 0, uint32(code)
		case control := <-controls:
			switch control.Cmd {
			case svc.Stop, svc.Shutdown:
				current = svc.Status{State: svc.StopPending, WaitHint: uint32((longestStop + time.Second).Milliseconds())}
				stop(errors.New("the service was stopped"))
			case svc.ParamChange:
				select {
				case s.hangups <- syscall.SIGHUP:
				default: // a reload is waiting already
				}
			}
		}
	}
}

// eventWriter makes an event of each line of the log. A line with no level says why the program ends.
type eventWriter struct{ events *eventlog.Log }

var levelPattern = regexp.MustCompile(`^\S+ \[(\w+)\]|"@level":"(\w+)"`)

func (w eventWriter) Write(line []byte) (int, error) {
	const eventID, longest = 1, 30_000 // Windows refuses a text of over 31,839 characters
	report := w.events.Error
	if match := levelPattern.FindSubmatch(line); match != nil {
		switch strings.ToLower(string(match[1]) + string(match[2])) {
		case "warn":
			report = w.events.Warning
		case "info", "debug", "trace":
			report = w.events.Info
		}
	}
	text := strings.ReplaceAll(string(line[:min(len(line), longest)]), "\x00", "\uFFFD")
	return len(line), report(eventID, strings.TrimSpace(text))
}
