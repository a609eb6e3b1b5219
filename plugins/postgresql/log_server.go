package postgresql

import (
	"context"
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tidemark/tidemark/sdk"
	"github.com/tidemark/tidemark/sdk/postgres"
)

var (
	//go:embed log_access.sql
	logAccessSQL string
	//go:embed log_settings.sql
	logSettingsSQL string
	//go:embed log_files.sql
	logFilesSQL string
	//go:embed log_read.sql
	logReadSQL string
	//go:embed log_zone.sql
	logZoneSQL string

	logStatements = []sdk.Statement{
		{Name: "log_access", SQL: postgres.Tagged(logAccessSQL)}, {Name: "log_settings", SQL: postgres.Tagged(logSettingsSQL)},
		{Name: "log_files", SQL: postgres.Tagged(logFilesSQL)}, {Name: "log_read", SQL: postgres.Tagged(logReadSQL)}, {Name: "log_zone", SQL: postgres.Tagged(logZoneSQL)},
	}
)

const (
	monitorGrant = "GRANT pg_monitor TO "
	logGrant     = "GRANT EXECUTE ON FUNCTION pg_catalog.pg_read_binary_file(text, bigint, bigint, boolean) TO "
)

// logSettings is how a server writes its log.
type logSettings struct {
	directory, filename, prefix, language string
	format                                logFormat
	terse, hidesErrors, autoExplain       bool
	now                                   time.Time
}

// needsEnglish is for what is found by the words of its message.
func (s *logSettings) needsEnglish() error {
	for _, english := range []string{"c.", "posix.", "en", "."} {
		if strings.HasPrefix(strings.ToLower(s.language)+".", english) {
			return nil
		}
	}
	return sdk.Errorf(sdk.NotApplicable, "the server logs in %s; set lc_messages = 'C'", s.language)
}

func (s *logSettings) needsErrors() error {
	if s.hidesErrors {
		return sdk.Errorf(sdk.NotApplicable, "the server does not log errors; set log_min_messages = warning")
	}
	return nil
}

// serverLog is a server's log directory, inside one transaction.
type serverLog struct {
	logSettings
	conn *pgx.Conn
	// The zone's offset in the quarter of an hour that was last asked about.
	quarter time.Time
	zone    string
	offset  *time.Duration
}

func openLog(ctx context.Context, conn *pgx.Conn) (*serverLog, error) {
	var collecting, monitor, reader bool
	var login, destination string
	switch err := conn.QueryRow(ctx, postgres.Tagged(logAccessSQL)).Scan(&collecting, &monitor, &reader, &login); {
	case err != nil:
		return nil, err
	case !collecting:
		return nil, sdk.Errorf(sdk.NotApplicable, "logging_collector is off, so the server has no log files to read; set it on and restart the server")
	case !reader:
		return nil, sdk.OptionalGrantf("the login may not read the log; to allow it, run in the URL's database: %s%s", logGrant, login)
	case !monitor:
		return nil, sdk.Errorf(sdk.Permission, "the login may not list the log files; run: %s%s", monitorGrant, login)
	}
	l := &serverLog{conn: conn}
	if err := conn.QueryRow(ctx, postgres.Tagged(logSettingsSQL)).Scan(
		&l.directory, &l.filename, &destination, &l.prefix, &l.language, &l.terse, &l.hidesErrors, &l.autoExplain, &l.now, nil); err != nil {
		return nil, err
	}
	for _, l.format = range []logFormat{jsonLog, csvLog, stderrLog} {
		if strings.Contains(strings.ToLower(destination), string(l.format)) {
			return l, nil
		}
	}
	return nil, sdk.Errorf(sdk.NotApplicable, "log_destination is %q, which writes no files; add csvlog to it", destination)
}

func (l *serverLog) list(ctx context.Context) ([]logFile, error) {
	rows, _ := l.conn.Query(ctx, postgres.Tagged(logFilesSQL))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (f logFile, _ error) {
		var modified time.Time
		err := row.Scan(&f.Name, &f.Size, &modified)
		f.Modified = modified.Unix()
		return f, err
	})
}

func (l *serverLog) read(ctx context.Context, name string, offset, size int64) (part, head []byte, err error) {
	err = l.conn.QueryRow(ctx, postgres.Tagged(logReadSQL), l.directory+"/"+name, offset, size, headSize).Scan(&part, &head)
	return part, head, err
}

const stampPattern = `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? [+-]?[A-Za-z0-9]+`

var numericZone = regexp.MustCompile(`^([+-]\d\d)(\d\d)?$`)

// instant reads a stamp of the log. It is nil if the stamp is absent or its zone unknown.
func (l *serverLog) instant(ctx context.Context, stamp string) (*time.Time, error) {
	if seconds, err := strconv.ParseFloat(stamp, 64); err == nil && seconds > 0 && seconds < 1e11 { // the prefix's %n
		return new(time.UnixMilli(int64(seconds*1000 + 0.5))), nil
	}
	split := strings.LastIndexByte(stamp, ' ')
	wall, invalid := time.Parse(time.DateTime, stamp[:max(split, 0)])
	if invalid != nil || wall.Year() < 1970 {
		return nil, nil
	}
	// An abbreviation such as CST stands for several offsets, so the server says which.
	if quarter, zone := wall.Truncate(15*time.Minute), strings.ToValidUTF8(stamp[split+1:], ""); !quarter.Equal(l.quarter) || zone != l.zone {
		var at *time.Time
		if err := l.conn.QueryRow(ctx, postgres.Tagged(logZoneSQL), quarter, zone).Scan(&at); err != nil {
			return nil, err
		}
		if l.quarter, l.zone, l.offset = quarter, zone, plainOffset(zone); at != nil {
			l.offset = new(quarter.Sub(*at))
		}
	}
	if l.offset == nil {
		return nil, nil
	}
	return new(wall.Add(-*l.offset)), nil
}

// plainOffset reads a zone that needs no look-up, for entries from before log_timezone was changed.
func plainOffset(zone string) *time.Duration {
	if zone == "UTC" || zone == "GMT" {
		return new(time.Duration)
	}
	if parts := numericZone.FindStringSubmatch(zone); parts != nil {
		offset, _ := time.ParseDuration(parts[1] + "h0" + parts[2] + "m")
		return &offset
	}
	return nil
}
