package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/report"
	"github.com/tidemark/tidemark/host/service"
)

// tableRows is how many rows of a section a terminal gets by default.
const tableRows = 10

// reporting is the flags of `report`.
type reporting struct {
	*app
	when    report.When
	format  format
	section choiceFlag
	out     string
	limit   int
}

func (a *app) reportCommand() *cobra.Command {
	r := &reporting{app: a, format: format{choiceFlag{value: "table", choices: []string{"table", "json", "csv"}}}}
	for _, part := range report.Parts {
		r.section.choices = append(r.section.choices, part.Name)
	}
	command := &cobra.Command{
		Use:   "report SERVER",
		Short: "Show what was wrong on a server at some time",
		Long: "Show a server's gaps in collection, alerts, top waits, top queries, head blockers and deadlocks.\n" +
			`A TIME is 02:10, "yesterday 02:10", "2026-11-01 02:10", a date, -2h, or RFC 3339. The default is the last hour.`,
		Example: `  tidemark report sales --at 02:10 --zone America/Chicago
  tidemark report sales --from "yesterday 23:30" --to 00:30 --zone server
  tidemark report sales --from -2h --section queries --format csv > queries.csv`,
		Args: arguments("SERVER"),
		RunE: func(command *cobra.Command, args []string) error {
			if err := r.checkFlags(); err != nil {
				return usageError{err}
			}
			return a.withOperations(forMemory, func(operations service.Operations) error { return r.run(command, operations, args[0]) })
		},
	}
	flags := command.Flags()
	flags.StringVar(&r.when.At, "at", "", "the half hour around a `TIME`, a whole date, or \"TIME to TIME\"")
	flags.StringVar(&r.when.From, "from", "", "the `TIME` at which the range starts")
	flags.StringVar(&r.when.To, "to", "", "the `TIME` at which it ends, or its length as +30m (default: now)")
	flags.StringVar(&r.when.Zone, "zone", "local", "the `ZONE` of the times given and shown: local, server, utc, +05:30 or a name")
	flags.Var(&r.format, "format", "how to print the result")
	flags.Var(&r.section, "section", "only this section")
	flags.StringVar(&r.out, "out", "", "write a CSV file for each section into `DIR`")
	flags.IntVar(&r.limit, "limit", 0, "the most `ROWS` of a section (default: 10 in a table, otherwise all)")
	return command
}

func (r *reporting) checkFlags() error {
	switch {
	case r.limit < 0 || r.limit > questions.MaxRows:
		return fmt.Errorf("--limit must be from 1 to %d", questions.MaxRows)
	case r.out != "" && r.format.value == "json":
		return errors.New("--out writes CSV; for JSON, send the output to a file with > report.json")
	case r.format.value == "csv" && r.out == "" && r.section.value == "":
		return errors.New("a CSV file holds one table; choose it with --section, or write them all with --out DIR")
	case r.limit > 0:
	case r.format.value == "table" && r.out == "":
		r.limit = tableRows
	default:
		r.limit = questions.MaxRows
	}
	return nil
}

func (r *reporting) run(command *cobra.Command, source service.Questions, server string) error {
	if server == "" {
		return usageError{errors.New("the server's name is empty; tidemark status lists the servers")}
	}
	inquiry, err := report.Open(command.Context(), source, server, r.when, time.Now())
	if err != nil {
		return err
	}
	parts := slices.DeleteFunc(slices.Clone(report.Parts), func(p report.Part) bool { return r.section.value != "" && p.Name != r.section.value })
	sections := make([]report.Section, len(parts))
	for i, part := range parts {
		if sections[i], err = inquiry.Section(command.Context(), part, r.limit); err != nil {
			return err
		}
	}
	if r.format.value == "csv" || r.out != "" {
		return r.export(sections)
	}
	document, err := inquiry.Document(sections)
	if err != nil {
		return err
	}
	return r.print(&r.format, document, func() error {
		err := inquiry.WriteHeading(r.stdout)
		for i := 0; err == nil && i < len(parts); i++ {
			err = inquiry.WriteTable(r.stdout, parts[i], sections[i])
		}
		return err
	})
}

// export sends the notes, which CSV has no place for, to stderr.
func (r *reporting) export(sections []report.Section) error {
	for _, section := range sections {
		if section.Truncated {
			section.Notes = append(section.Notes, fmt.Sprintf("It is cut at %d rows.", len(section.Rows)))
		}
		for _, note := range section.Notes {
			fmt.Fprintf(r.stderr, "Note on %s: %s\n", section.Name, output.Safe(note))
		}
		if r.out == "" {
			return section.Write(r.stdout, "csv")
		}
		var text bytes.Buffer
		file := filepath.Join(r.out, section.Name+".csv")
		if err := errors.Join(section.Write(&text, "csv"), os.MkdirAll(r.out, 0o700)); err != nil {
			return err
		}
		if err := os.WriteFile(file, text.Bytes(), 0o600); err != nil {
			return err
		}
		fmt.Fprintf(r.stdout, "Wrote %s to %s\n", plural(len(section.Rows), "row"), output.Safe(file))
	}
	return nil
}
