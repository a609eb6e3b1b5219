package config

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/tidemark/tidemark/sdk/client"
)

// SharedPasswordEnv is where a draft expects a password that all its servers have.
const SharedPasswordEnv = "TIDEMARK_PASSWORD"

//go:embed draft.yaml.tmpl
var draftTemplate string

// Draft is a first config.
type Draft struct {
	Defaults Settings
	Servers  []Server
	// Passwords are those that the URLs held, by the environment variable that the draft names in their place.
	Passwords map[string]string
}

// NewDraft names a server for each URL, and takes the passwords out of them.
func NewDraft(urls []string, shared Settings) (*Draft, error) {
	d := &Draft{Defaults: shared, Passwords: map[string]string{}}
	d.Defaults.MaxConnections = DefaultMaxConnections
	bare, passwords, distinct := make([]string, len(urls)), make([]string, len(urls)), map[string]bool{}
	for i, url := range urls {
		bare[i], passwords[i] = cutPassword(strings.TrimSpace(url))
		if distinct[passwords[i]] = true; len(client.PasswordsIn(bare[i])) > 0 {
			return nil, fmt.Errorf("URL %d seems to hold a password that cannot be told from the rest of it; leave it out and give --password-env or --password-file, and write any other @ as %%40", i+1)
		}
	}
	if len(distinct) == 1 && !distinct[""] && shared.PasswordFile == "" {
		d.Defaults.PasswordEnv = cmp.Or(shared.PasswordEnv, SharedPasswordEnv)
		d.Passwords[d.Defaults.PasswordEnv] = passwords[0]
		clear(passwords)
	}
	for i, name := range namesFor(bare) {
		server := Server{Name: name, URL: bare[i], Settings: Settings{Tags: shared.Tags}}
		if passwords[i] != "" {
			server.PasswordEnv = fmt.Sprintf("%s_%d", SharedPasswordEnv, i+1)
			d.Passwords[server.PasswordEnv] = passwords[i]
		}
		d.Servers = append(d.Servers, server)
	}
	return d, nil
}

// Create writes the draft, with comments, to a file that must not exist.
func (d *Draft) Create(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; add the servers to it, or name another file with --config", path)
	} else if err != nil {
		return err
	}
	layout := template.Must(template.New("").Funcs(template.FuncMap{"text": yamlText}).Parse(draftTemplate))
	return errors.Join(layout.Execute(file, d), file.Close())
}

// yamlText quotes what YAML might read as anything else. Go's escapes are YAML's too.
func yamlText(text string) string {
	if regexp.MustCompile(`^[A-Za-z./][\w./:@?&=%+-]*[\w/]$`).MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
