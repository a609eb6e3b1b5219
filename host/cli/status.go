package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show how each stream is doing, and how large each table is",
		Long:  "Show how each stream is doing, and each table's size and growth. It exits 1 if a stream is failing.",
		Example: `  tidemark status
  tidemark status --tag prod
  tidemark status --failing --format json`,
		Args: arguments(),
	}
	format, onlyFailing := addFormat(command), command.Flags().Bool("failing", false, "list only the streams that are failing")
	selection := a.addSelection(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		servers, err := selection.servers()
		if err != nil {
			return err
		}
		status, err := perform(command, a, forMemory, service.Operations.Status, struct{}{})
		if err != nil {
			return err
		}
		if servers != nil {
			status.Streams = slices.DeleteFunc(status.Streams, func(s service.StreamStatus) bool { return !slices.Contains(servers, s.Server) })
			status.Tables = status.Tables[:0] // they hold every server's rows
		}
		failing, streams := slices.DeleteFunc(slices.Clone(status.Streams), func(s service.StreamStatus) bool { return !s.Failing }), len(status.Streams)
		if *onlyFailing {
			status.Streams, status.Tables = failing, status.Tables[:0]
		}
		problems := []error{a.print(format, status, func() error { return a.printStatus(status) })}
		for _, problem := range status.Problems {
			problems = append(problems, errors.New(problem))
		}
		if len(failing) > 0 {
			problems = append(problems, fmt.Errorf("failing: %d of %s", len(failing), plural(streams, "stream")))
		}
		return errors.Join(problems...)
	}
	return command
}

func (a *app) printStatus(status service.Status) error {
	var table [][]string
	severalHosts := slices.ContainsFunc(status.Streams, func(s service.StreamStatus) bool { return s.Host != status.Streams[0].Host })
	for _, s := range status.Streams {
		if !severalHosts {
			s.Host = ""
		}
		table = append(table, []string{s.Server, s.Host, strings.Join(s.Tags, ","), s.Collector, s.Database, string(s.Status), ago(s.LastRun), ago(s.LastSuccess),
			fmt.Sprint(s.RowsStored), s.Watermark, countOf(s.RowsWaiting), countOf(s.RowsDropped), s.Message})
	}
	host := "No host is running on this data_dir."
	if status.Running {
		host = "The host is running."
	}
	fmt.Fprintf(a.stdout, "%s Store: %s, size %s.\n\n", host, output.Safe(status.Store), bytesOf(status.StoreSize))
	header := []string{"server", "host", "tags", "collector", "database", "status", "last run", "last success", "rows", "watermark", "waiting", "dropped", "message"}
	if len(table) == 0 {
		fmt.Fprintln(a.stdout, "No stream is failing.")
	} else if err := a.printTable(header, table, "host", "tags", "database", "watermark", "waiting", "dropped", "message"); err != nil {
		return err
	}
	table = nil
	for _, t := range status.Tables {
		var growth string
		if since := ago(t.Since); t.Growth > 0 {
			growth = "+" + bytesOf(t.Growth) + " since " + since
		} else if !t.Since.IsZero() {
			growth = bytesOf(t.Growth) + " since " + since
		}
		if t.Bytes > 0 {
			table = append(table, []string{t.Table, countOf(t.Rows), bytesOf(t.Bytes), growth})
		}
	}
	if len(table) == 0 {
		return nil
	}
	fmt.Fprintln(a.stdout)
	return a.printTable([]string{"table", "about rows", "size", "growth"}, table, "about rows", "growth")
}

// countOf is empty for 0.
func countOf(n int64) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func bytesOf(n int64) string {
	size, units := float64(n)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for ; math.Abs(size) >= 1024 && len(units) > 1; units = units[1:] {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	age := max(time.Since(t), 0).Truncate(time.Second)
	switch {
	case age > 48*time.Hour:
		age = age.Truncate(24 * time.Hour)
	case age > 10*time.Minute:
		age = age.Truncate(time.Minute)
	}
	return schemas.FormatDuration(age) + " ago"
}

func (a *app) explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "explain SERVER COLLECTOR",
		Short:   "Say why a stream's last run kept or dropped its rows",
		Example: "  tidemark explain orders order_events",
		Args:    arguments("SERVER", "COLLECTOR"),
	}
	format, database := addFormat(command), command.Flags().String("database", "", "only the database `NAME`, where the collector fans out")
	command.RunE = func(command *cobra.Command, args []string) error {
		streams, err := perform(command, a, forMemory, service.Operations.Explain, service.StreamRequest{Server: args[0], Collector: args[1], Database: *database})
		if err != nil {
			return err
		}
		return a.print(format, streams, func() (err error) {
			for _, s := range streams {
				err = errors.Join(err, a.printExplanation(s))
			}
			return err
		})
	}
	return command
}

func (a *app) printExplanation(s service.StreamStatus) error {
	fmt.Fprintf(a.stdout, "%s (%s)\n", streamName(s.Server, s.Collector, s.Database), s.Kind)
	defer fmt.Fprintln(a.stdout)
	line := func(label, value, meaning string) {
		if value != "" {
			fmt.Fprintln(a.stdout, strings.TrimRight(fmt.Sprintf("  %-13s %s  %s", label, output.Safe(value), meaning), " "))
		}
	}
	line("last run", fmt.Sprintf("%s, %s: read %d, stored %d", s.Status, ago(s.LastRun), s.RowsRead, s.RowsStored), "")
	line("message", s.Message, "")
	r := s.Report
	if r == nil {
		line("rule", map[schemas.Kind]string{schemas.Snapshot: "a snapshot stores every row", schemas.Counters: "counters store each row that changed"}[s.Kind], "")
		return nil
	}
	if !r.At.Equal(s.LastRun) {
		line("last commit", ago(r.At), "(the rest is of that run)")
	}
	line("checkpoint", map[bool]string{true: "from the cache", false: "read from the store"}[r.Warm], "")
	line("frame", string(r.Frame), "")
	line("mark before", cmp.Or(r.MarkBefore, "none"), "")
	line("since", cmp.Or(r.Since, "the beginning"), "(rows from here on are admitted)")
	line("since id", r.SinceID, "(so are rows from this number on)")
	line("seal", r.Seal, "(no row at or below it is admitted)")
	line("horizon", r.Horizon, "(the mark does not pass it)")
	line("mark after", cmp.Or(r.MarkAfter, "none"), "")
	if s.Watermark != r.MarkAfter {
		line("mark now", s.Watermark, "(moved since, by a rewind or a purge)")
	}
	var table [][]string
	for _, f := range r.Rows {
		table = append(table, []string{fmt.Sprint(f.Count), map[bool]string{true: "kept", false: "dropped"}[f.Stored], f.Reason, strings.Join(f.Examples, "; ")})
	}
	if len(table) == 0 {
		line("rows", "the source returned none", "")
		return nil
	}
	fmt.Fprintln(a.stdout)
	return output.Table(a.stdout, []string{"rows", "were", "why", "such as"}, table)
}

func (a *app) rewindCommand() *cobra.Command {
	var request service.RewindRequest
	command := &cobra.Command{
		Use:   "rewind SERVER COLLECTOR --to TIME",
		Short: "Move one mark back",
		Long: "Move one mark back. The next run reads from there and stores only the rows that the table lacks.\n" +
			"Give TIME in the mark's frame, as status shows it: UTC, the server's local time, or an id.",
		Example: `  tidemark rewind orders order_events --to 2026-11-01T04:00:00Z
  tidemark rewind sales query_store --database app --to "2026-11-01 04:00"`,
		Args: arguments("SERVER", "COLLECTOR"),
	}
	format, flags := addFormat(command), command.Flags()
	flags.StringVar(&request.To, "to", "", "the new mark: a `TIME`, or an id")
	flags.StringVar(&request.Database, "database", "", "the database `NAME`, where the collector fans out")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	command.RunE = func(command *cobra.Command, args []string) error {
		request.Server, request.Collector = args[0], args[1]
		rewound, err := perform(command, a, forCatalog, service.Operations.Rewind, request)
		if err != nil {
			return err
		}
		return a.print(format, rewound, func() error {
			fmt.Fprintf(a.stdout, "Moved the mark from %s back to %s.\n", rewound.From, rewound.To)
			if rewound.Seal != "" {
				fmt.Fprintf(a.stdout, "Rows at or below the seal, %s, stay out: the store could not tell whether it has had them.\n", rewound.Seal)
			}
			return nil
		})
	}
	return command
}
