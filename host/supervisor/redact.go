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
	mu       sync.Mutex
	secrets  map[string]bool
	replacer *strings.Replacer
}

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
	const shortest = 3 // masking a letter or two would garble every message and hide nothing
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.secrets == nil {
		r.secrets = map[string]bool{}
	}
	for _, secret := range secrets {
		if len(secret) < shortest {
			continue
		}
		for _, spelling := range client.Spellings(secret) {
			if !r.secrets[spelling] {
				r.secrets[spelling], r.replacer = true, nil
			}
		}
	}
}

// Text masks every known password.
func (r *Redactor) Text(text string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.replacer == nil {
		var pairs []string
		for _, secret := range slices.SortedFunc(maps.Keys(r.secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
			pairs = append(pairs, secret, "*****")
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
	return r.replacer.Replace(text)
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
