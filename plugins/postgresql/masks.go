package postgresql

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/tidemark/tidemark/schemas/rows"
	"github.com/tidemark/tidemark/schemas/sqltext"
	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

// withoutLiterals is for a file whose once_per columns hold statements as clients sent them. It fills their hashes too.
func withoutLiterals(d sdk.Declaration) sdk.Collector {
	return postgres.EditedCollector(d, func(_ context.Context, run *sdk.Run, result *postgres.Result) error {
		for _, column := range d.Columns {
			if column.OncePer != "" {
				redact(run, result, column)
			}
		}
		return nil
	})
}

func redact(run *sdk.Run, result *postgres.Result, column sdk.Column) {
	raw, texts := result.Column(column.Name), make([]string, result.Len())
	redacted := map[string]string{} // in a pile-up, most sessions run the same statement
	result.Rewrite(column.OncePer, func(hashes *rows.Vector, row int) {
		text, known := redacted[string(raw.Bytes(row))]
		if !known {
			sql := string(raw.Bytes(row))
			text = sqltext.Redact(sql, sqltext.PostgreSQL)
			redacted[sql] = text
		}
		if texts[row] = text; text == "" {
			hashes.AppendNull()
		} else {
			hashes.AppendWord(sdk.Hash(text))
		}
	})
	hashes := result.Column(column.OncePer)
	result.Rewrite(column.Name, func(into *rows.Vector, row int) {
		if hashes.IsNull(row) || run.Holds(column.Name, hashes.Word(row)) {
			into.AppendNull()
		} else {
			into.AppendString(texts[row])
		}
	})
}

// serverConfig masks the settings, and sends none while they are the same as a set that was stored within a day.
func serverConfig(d sdk.Declaration) sdk.Collector {
	return postgres.EditedCollector(d, func(_ context.Context, run *sdk.Run, result *postgres.Result) (err error) {
		names, settings := result.Column("name"), result.Column("setting")
		result.Rewrite("setting", func(into *rows.Vector, row int) {
			if settings.IsNull(row) {
				into.AppendNull()
			} else {
				into.AppendString(sqltext.MaskSetting(string(names.Bytes(row)), string(settings.Bytes(row))))
			}
		})
		var all strings.Builder
		for _, column := range d.Columns {
			for values, row := result.Column(column.Name), 0; row < result.Len(); row++ {
				all.WriteString(values.Format(row) + "\x00")
			}
		}
		type stored struct {
			Day  string
			Hash int64
		}
		last, now := stored{}, stored{time.Now().UTC().Format(time.DateOnly), sdk.Hash(all.String())}
		_ = json.Unmarshal(run.State, &last) // a first run has none
		result.Omit = func(int) bool { return now == last }
		run.State, err = json.Marshal(now)
		return err
	})
}
