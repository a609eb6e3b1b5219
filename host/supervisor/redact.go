package supervisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidemark/tidemark/schemas"
	"github.com/tidemark/tidemark/schemas/protocol"
	"github.com/tidemark/tidemark/sdk/client"
)

// Redactor takes passwords out of what plugins say, whoever wrote the plugin. The zero value is ready.
type Redactor struct {
	mu sync.RWMutex
	// secrets are listed by their first bytes, longest first. Unlike a strings.Replacer, this can grow by one.
	secrets map[string][]string
}

// shortestSecret is masked: a letter or two would garble every message and hide nothing.
const shortestSecret = 3

var secretName = regexp.MustCompile(`(?i)(password|passwd|pwd|secret|token|(api|access|private)_?key)$`)

// Add learns a server's password, and any in its URL, in each spelling that a log might give them.
func (r *Redactor) Add(serverURL, password string) {
	r.learn(append(client.PasswordsIn(serverURL), password)...)
}

// addServer also learns the options whose names say that they are secret.
func (r *Redactor) addServer(server *protocol.ConfigureRequest) {
	r.Add(server.Url, server.Secret)
	for _, encoded := range append(slices.Collect(maps.Values(server.CollectorOptionsJson)), server.OptionsJson) {
		var options any
		_ = json.Unmarshal([]byte(encoded), &options) // empty for none
		r.addOption("", options)
	}
}

func (r *Redactor) addOption(name string, value any) {
	switch value := value.(type) {
	case string:
		r.addSetting(name, value)
	case []any:
		for _, item := range value {
			r.addOption(name, item)
		}
	case map[string]any:
		for name, member := range value {
			r.addOption(name, member)
		}
	}
}

func (r *Redactor) addEnv(env []string) {
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		r.addSetting(name, value)
	}
}

func (r *Redactor) addSetting(name, value string) {
	if r.Add(value, ""); secretName.MatchString(name) {
		r.learn(value)
	}
}

func (r *Redactor) learn(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.secrets == nil {
		r.secrets = map[string][]string{}
	}
	longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		for _, spelling := range client.Spellings(secret) {
			start := spelling[:shortestSecret]
			if i, known := slices.BinarySearchFunc(r.secrets[start], spelling, longestFirst); !known {
				r.secrets[start] = slices.Insert(r.secrets[start], i, spelling)
			}
		}
	}
}

// Text masks every known password.
func (r *Redactor) Text(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	var masked strings.Builder
	copied := 0
	for at := 0; at+shortestSecret <= len(text); at++ {
		for _, secret := range r.secrets[text[at:at+shortestSecret]] {
			if strings.HasPrefix(text[at:], secret) {
				masked.WriteString(text[copied:at] + "*****")
				copied = at + len(secret)
				at = copied - 1
				break
			}
		}
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// Error masks an error's text and keeps its class, and what [errors.Is] finds in it.
func (r *Redactor) Error(err error) error {
	if err == nil {
		return nil
	}
	masked := r.Text(err.Error())
	if masked == err.Error() {
		return err
	}
	return &schemas.Error{Class: schemas.ClassOf(err), Optional: !schemas.IsFailure(err), Err: maskedError{masked, err}}
}

// maskedError has no Unwrap, which would hand the password out again.
type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string        { return e.text }
func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }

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
