package client

import (
	"io"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
)

func logged(writes ...string) string {
	var out strings.Builder
	log := hclog.New(&hclog.LoggerOptions{Output: &out, DisableTime: true})
	w := newProcess(Command{Name: "p", Mask: strings.NewReplacer(`se"c\ret`, "*****").Replace}, log).output()
	for _, data := range writes {
		_, _ = io.WriteString(w, data)
	}
	return out.String()
}

func TestOutputIsLoggedByLine(t *testing.T) {
	for want, writes := range map[string][]string{
		"[WARN]  p: one\n[WARN]  p: two\n":         {"o", "ne\r\n\ntw", "o\n"},
		"[ERROR] p: failed: id=12345678\n":         {`{"@level": "error", "@message": "failed", "id": 12345678}` + "\n"},
		"[WARN]  p: {\"@message\": \"a\"} and b\n": {`{"@message": "a"} and b` + "\n"},
		"[WARN]  p: is *****\n":                    {`is se"`, `c\ret` + "\n"},
		"[INFO]  p: *****: f=\"map[g:*****]\"\n":   {`{"@message": "se\"c\\ret", "f": {"g": "se\"c\\ret"}}` + "\n"},
	} {
		if got := logged(writes...); got != want {
			t.Errorf("%q is logged as %q, want %q", writes, got, want)
		}
	}
}

func TestALongLineIsCutWithoutHalvingASecret(t *testing.T) {
	got := logged(strings.Repeat("x", maxLine+maxSecret)+`se"c`, `\ret`+strings.Repeat("y", maxLine), "\nmore\n")
	if got = strings.ReplaceAll(got, "x", ""); got != "[WARN]  p: … (the line is cut)\n[WARN]  p: more\n" {
		t.Errorf("%.200q", got)
	}
}
