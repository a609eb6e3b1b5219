package mcp

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tidemark/tidemark/host/questions"
	"github.com/tidemark/tidemark/host/report"
	"github.com/tidemark/tidemark/host/service"
)

type period struct {
	At   string `json:"at,omitempty" jsonschema:"The half hour around this time, or all of this date. Use it in place of from and to."`
	From string `json:"from,omitempty" jsonschema:"Start of the range: -2h, -7d, 02:10 (the latest one), 'yesterday 02:10', '2026-11-01 02:10' or RFC 3339. Default: an hour before to."`
	To   string `json:"to,omitempty" jsonschema:"End of the range, in the same forms, or its length as +30m. Default: now."`
	Zone string `json:"zone,omitempty" jsonschema:"Time zone of times given without an offset, and of the reply: utc (default), server (the monitored server's), local (this machine's) or a name such as America/New_York."`
}

type oneServer struct {
	Server string `json:"server" jsonschema:"The server's name, as list_servers gives it."`
	period
}

type anyServer struct {
	Server string `json:"server,omitempty" jsonschema:"A server's name, as list_servers gives it. Leave it out for all servers."`
	period
}

type limited struct {
	Limit int `json:"limit,omitempty" jsonschema:"The most rows of each table, up to 500."`
}

type paged struct {
	Offset int `json:"offset,omitempty" jsonschema:"Where in a long text to go on, as the last reply's note says."`
}

// rows takes the tool's default. A limit that is too high is lowered, and the reply's notes name the highest.
func (l limited) rows(fallback int) int { return min(cmp.Or(max(l.Limit, 0), fallback), MaxRows) }

func (c *call) openOne(in oneServer) (*report.Inquiry, error) {
	if in.Server == "" {
		return nil, errors.New("this tool needs a server; list_servers gives their names")
	}
	return c.open(anyServer(in))
}

func (c *call) open(in anyServer) (*report.Inquiry, error) {
	i, err := report.OpenWith(c.ctx, c.source, service.CollectionRequest{Server: in.Server, Health: c.withHealth}, report.When(in.period), time.Now())
	if err != nil {
		return nil, err
	}
	c.Server, c.Engine, c.From, c.To = i.Server, i.Engine, stamp(i.Zone, i.From), stamp(i.Zone, i.To)
	return i, nil
}

// stamp is empty for a time that is not known.
func stamp(zone report.Zone, t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return zone.In(t).Format(time.RFC3339)
}

// ask adds a table for each question, and gives the last.
func (c *call) ask(i *report.Inquiry, requests ...questions.Request) (t *table, err error) {
	for _, request := range requests {
		section, err := i.Ask(c.ctx, request)
		if err != nil {
			return nil, err
		}
		t = c.section(section)
	}
	return t, nil
}

// bucket is the whole minutes, or hours for a long range, that divide it into about so many points.
func bucket(i *report.Inquiry, points int) int64 {
	step, unit := i.To.Sub(i.From)/time.Duration(points), time.Minute
	if step > time.Hour {
		unit = time.Hour
	}
	return int64(max((step+unit-1).Truncate(unit), unit) / time.Second)
}

// gaps adds the gaps in collection, if there are any.
func (c *call) gaps(i *report.Inquiry, limit int) error {
	gaps, err := i.Gaps(c.ctx, limit)
	if len(gaps.Rows)+len(gaps.Notes) > 0 {
		c.section(gaps)
	}
	return err
}

func noSuch(what, id, lister string) error {
	return fmt.Errorf("the store has no %s %.60q for this server and range; give an id from %s, with the range in which it was listed", what, id, lister)
}
