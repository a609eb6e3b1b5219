package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tidemark/tidemark/host/output"
	"github.com/tidemark/tidemark/host/service"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of the store, while collection goes on",
		Long: "Write a consistent copy of the store, while collection goes on. FILE appears only once it is whole.\n" +
			"A DuckDB copy is a database: to restore it, save it as tidemark.duckdb in an empty data_dir.\n" +
			"A PostgreSQL copy is a script: to restore it, run psql -f FILE on an empty database.",
		Example: "  tidemark backup /backups/tidemark-monday",
		Args:    arguments("FILE"),
	}
	force := command.Flags().Bool("force", false, "replace FILE if it exists")
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.withHost(func(host *service.Host) error {
			operations, err := operationsOf(host, forStore)
			if err != nil {
				return err
			}
			vacant := func() error { return checkVacant(args[0], service.DuckDBFile(host.Config()), *force) }
			size, err := writeWhole(args[0], vacant, func(w io.Writer) error { return operations.Backup(command.Context(), w) })
			if err != nil {
				return fmt.Errorf("%w\nno backup was written", err)
			}
			_, err = fmt.Fprintf(a.stdout, "Wrote %s, %s.\n", output.Safe(args[0]), bytesOf(size))
			return err
		})
	}
	return command
}

func checkVacant(path, store string, force bool) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, own := range []string{store, store + ".wal"} {
		if stored, err := os.Stat(own); store != "" && err == nil && os.SameFile(info, stored) {
			return fmt.Errorf("%s is the store itself; give another name", path)
		}
	}
	switch {
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s exists, and is not a plain file; give the name of a new file", path)
	case !force:
		return fmt.Errorf("%s exists; give another name, or add --force to replace it", path)
	}
	return nil
}

// writeWhole gives a file its name only once all of it is on disk. Vacant is asked before the writing and after.
func writeWhole(path string, vacant func() error, write func(io.Writer) error) (size int64, err error) {
	if err := vacant(); err != nil {
		return 0, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".tidemark-backup-*")
	if err != nil {
		return 0, fmt.Errorf("cannot write in %s: %w; name a file in a folder that this user can write", filepath.Dir(path), errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err = write(file); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err := errors.Join(err, file.Sync(), file.Close(), vacant()); err != nil {
		return 0, err
	}
	return size, os.Rename(file.Name(), path)
}
