package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
)

func TestAPasswordInAURLIsMasked(t *testing.T) {
	for serverURL, password := range map[string]string{
		"postgres://me:s3cret@db/app":                      "s3cret",
		"postgres://me:s3%40cret@db/app":                   "s3@cret",
		"postgres://me:s3@cret@db/app":                     "s3@cret",
		"postgres://me:s3/cr#et@db/app":                    "s3/cr#et",
		"postgres://me:s3%cret@db/app":                     "s3%cret",
		"postgres://me@tenant:s3cret@db/app":               "s3cret",
		"postgres://me:s3cret@db/app?application_name=a@b": "s3cret",
		"postgres://db/app?password=s3+cr%26et&user=me":    "s3 cr&et",
		"postgres://db/app?sslpassword=s3cret":             "s3cret",
		"host=db password=s3;cr&et user=me":                "s3;cr&et",
		`host=db password = 's3 cr\'et' user=me`:           "s3 cr'et",
		"server=db;Password=s3 cr&et ;user id=me":          "s3 cr&et",
		`server=db;password="s3;cr""et";user id=me`:        `s3;cr"et`,
		"odbc:server=db;PWD={s3;cr}}et};uid=me":            "s3;cr}et",
	} {
		var r Redactor
		r.Add(serverURL, "")
		if got := r.Text("login " + password + " failed"); got != "login ***** failed" {
			t.Errorf("%s: %s", serverURL, got)
		}
		if got := r.Text(serverURL); strings.Contains(got, "s3") || strings.Contains(got, "et") {
			t.Errorf("%s is shown as %s", serverURL, got)
		}
	}
}

func TestEverySpellingIsMasked(t *testing.T) {
	const password = "p \"a\\s<s&w;o@r/dé\n"
	var r Redactor
	r.Add("", password)
	inJSON, _ := json.Marshal(password)
	for spelling, want := range map[string]string{
		password: "*****", url.QueryEscape(password): "*****", url.PathEscape(password): "*****",
		strconv.Quote(password): `"*****"`, string(inJSON): `"*****"`, url.UserPassword("me", password).String(): "me:*****",
	} {
		if got := r.Text(spelling); got != want {
			t.Errorf("%s is shown as %s", spelling, got)
		}
	}
}

func TestOnlySecretsAreMasked(t *testing.T) {
	var r Redactor
	if got := r.Text("nothing known"); got != "nothing known" {
		t.Error(got)
	}
	r.Add("postgres://monitor@db:5432/app", "a")
	r.Add("", "hunter")
	r.Add("", "hunter22")
	r.addEnv([]string{"AWS_REGION=north", "AWS_SECRET_ACCESS_KEY=envkey", "TOKEN_FILE=/run/token", "HTTPS_PROXY=http://me:proxypw@proxy"})
	r.addServer(&protocol.ConfigureRequest{OptionsJson: `{"api_key": "optkey", "sort_key": "name"}`, CollectorOptionsJson: map[string]string{"c": `{"apis": [{"token": "opttoken"}]}`}})
	const plain = "a monitor@db:5432/app north /run/token name "
	if got := r.Text(plain + "hunter22 hunter envkey proxypw optkey opttoken"); got != plain+"***** ***** ***** ***** ***** *****" {
		t.Error(got)
	}
}

func TestAMaskedErrorKeepsItsMeaning(t *testing.T) {
	var r Redactor
	r.Add("", "hunter2")
	cause := fmt.Errorf("hunter2: %w", io.EOF)
	for _, err := range []error{cause, schemas.Errorf(schemas.Unreachable, "%w", cause), schemas.Errorf(schemas.NotApplicable, "%w", cause),
		&schemas.Error{Class: schemas.Permission, Optional: true, Err: cause}} {
		masked := r.Error(err)
		if schemas.ClassOf(masked) != schemas.ClassOf(err) || schemas.IsFailure(masked) != schemas.IsFailure(err) || !errors.Is(masked, io.EOF) {
			t.Errorf("%#v became %#v", err, masked)
		}
		for ; masked != nil; masked = errors.Unwrap(masked) {
			if masked.Error() != "*****: EOF" {
				t.Error(masked)
			}
		}
	}
	if r.Error(nil) != nil {
		t.Error("nil became an error")
	}
}

func TestWriterMasksAndCountsWhatItWasGiven(t *testing.T) {
	var r Redactor
	var out strings.Builder
	w := r.Writer(&out)
	r.Add("", "hunter2")
	if n, err := io.WriteString(w, "is hunter2\n"); n != 11 || err != nil || out.String() != "is *****\n" {
		t.Errorf("wrote %q: %d, %v", &out, n, err)
	}
}
