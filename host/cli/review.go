package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/catalog"
	"github.com/tidemark/tidemark/schemas/protocol"
)

// The commands that let a DBA review Tidemark before it meets a server.

func (a *app) sqlCommand() *cobra.Command {
	var engine, version, dir string
	command := &cobra.Command{
		Use:     "sql --engine NAME --version VERSION --out DIR",
		Short:   "Write every statement that Tidemark would send, one file each",
		Example: "  tidemark sql --engine sqlserver --version 2019 --out review",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withCatalog(command.Context(), func(c *catalog.Catalog) error {
				all, err := c.Statements(command.Context(), engine, version)
				if err == nil {
					err = os.MkdirAll(dir, 0o755)
				}
				if err != nil {
					return err
				}
				written := map[string]string{}
				for _, statement := range all.Statements {
					base := filepath.Base(statement.Name)
					name := base
					for n := 2; written[name] != "" && written[name] != statement.Sql; n++ {
						name = fmt.Sprintf("%s_%d", base, n)
					}
					written[name] = statement.Sql
					if err := os.WriteFile(filepath.Join(dir, name+".sql"), []byte(statement.Sql), 0o644); err != nil {
						return err
					}
				}
				fmt.Fprintf(a.stdout, "Wrote %s to %s.\n", plural(len(written), "statement"), dir)
				return nil
			})
		},
	}
	flags := command.Flags()
	flags.StringVar(&engine, "engine", "", "the engine `NAME`, such as postgresql or sqlserver")
	flags.StringVar(&version, "version", "", "its `VERSION`, such as 16, 2019 or azuredb")
	flags.StringVar(&dir, "out", "", "the `DIR` to write to")
	cobra.CheckErr(errors.Join(command.MarkFlagRequired("engine"), command.MarkFlagRequired("version"), command.MarkFlagRequired("out")))
	return command
}

func (a *app) grantsCommand() *cobra.Command {
	var engine string
	command := &cobra.Command{
		Use:     "grants --engine NAME",
		Short:   "Print the least-privilege script for a login named tidemark",
		Example: "  tidemark grants --engine postgresql",
		Args:    arguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withCatalog(command.Context(), func(c *catalog.Catalog) error {
				all, err := c.Statements(command.Context(), engine, "")
				if err == nil {
					a.printGrants(all.Grants)
				}
				return err
			})
		},
	}
	command.Flags().StringVar(&engine, "engine", "", "the engine `NAME`, such as postgresql or sqlserver")
	cobra.CheckErr(command.MarkFlagRequired("engine"))
	return command
}

// printGrants gives each grant once, and comments out those that no collector requires.
func (a *app) printGrants(grants []*protocol.Grant) {
	for i, grant := range grants {
		same := func(other *protocol.Grant) bool { return other.Sql == grant.Sql }
		if slices.IndexFunc(grants, same) < i {
			continue
		}
		var collectors []string
		optional := true
		for _, other := range grants {
			if same(other) {
				collectors, optional = append(collectors, other.Collector), optional && other.Optional
			}
		}
		heading, sql := "For", strings.TrimRight(strings.ReplaceAll(grant.Sql, "{login}", "tidemark"), "; \n")+";"
		if optional {
			heading, sql = "Optional, for", "-- "+strings.ReplaceAll(sql, "\n", "\n-- ")
		}
		fmt.Fprintf(a.stdout, "-- %s %s\n%s\n\n", heading, strings.Join(collectors, ", "), sql)
	}
}
