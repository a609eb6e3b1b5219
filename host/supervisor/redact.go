package supervisor

import (
	"cmp"
	"errors"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidemark/tidemark/schemas"
)

// Redactor takes passwords out of what plugins say, whoever wrote the plugin. The zero value is ready.
type Redactor struct {
	mu       sync.Mutex
	secrets  []string
	replacer *strings.Replacer
}

var passwordPatterns = []*regexp.Regexp{
	regexp.MustCompile(`^[^:]+://[^:/@]*:(.*)@`),
	regexp.MustCompile(`^[^:]+://[^:/@]*:([^@]*)@`),
	regexp.MustCompile(`(?i)(?:password|pwd)\s*=\s*(?:'([^']*)'|"([^"]*)"|\{([^}]*)\}|([^;&\s]*))`),
}

// Add learns a server's password, and any in its URL, in each spelling that a log might give them.
func (r *Redactor) Add(serverURL, password string) {
	found := []string{password}
	for _, pattern := range passwordPatterns {
		for _, match := range pattern.FindAllStringSubmatch(serverURL, -1) {
			decoded, _ := url.PathUnescape(strings.Join(match[1:], ""))
			found = append(found, strings.Join(match[1:], ""), decoded)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range found {
		const shortest = 3 // masking a letter or two would garble every message and hide nothing
		if quoted := strconv.Quote(secret); len(secret) >= shortest && !slices.Contains(r.secrets, secret) {
			r.secrets, r.replacer = append(r.secrets, secret, quoted[1:len(quoted)-1], url.QueryEscape(secret)), nil
		}
	}
}

// Text masks every known password.
func (r *Redactor) Text(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.replacer == nil {
		slices.SortFunc(r.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
		var pairs []string
		for _, secret := range r.secrets {
			pairs = append(pairs, secret, "*****")
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	return r.replacer.Replace(text)
}

// Error masks an error's text and keeps its class.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	masked := r.Text(err.Error())
	if masked == err.Error() {
		return err
	}
	return &schemas.Error{Class: schemas.ClassOf(err), Optional: !schemas.IsFailure(err), Err: errors.New(masked)}
}

// Writer masks what is written to w. Each write must be a whole line.
func (r *Redactor) Writer(w io.Writer) io.Writer { return redactingWriter{r, w} }

type redactingWriter struct {
	*Redactor
	w io.Writer
}

func (w redactingWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.w, w.Text(string(line)))
	return len(line), err
}
