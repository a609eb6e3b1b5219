package config

import (
	"os"
	"strings"

	"github.com/tidemark/tidemark/schemas"
)

// Password reads the server's password from where the config says. It is empty if the config says nowhere.
func (s *Settings) Password() (string, error) { return readPassword(s.PasswordEnv, s.PasswordFile) }

// StorePassword is [Settings.Password] for the store.
func (c *Config) StorePassword() (string, error) {
	return readPassword(c.StorePasswordEnv, c.StorePasswordFile)
}

func readPassword(env, file string) (string, error) {
	switch {
	case env != "":
		password, set := os.LookupEnv(env)
		if !set {
			return "", schemas.Errorf(schemas.Permission, "the password's environment variable %s is not set; export it where Tidemark starts", env)
		}
		return password, nil
	case file != "":
		data, err := ReadText(file)
		if err != nil {
			return "", schemas.Errorf(schemas.Permission, "the password file %s %w", file, err)
		}
		return strings.TrimRight(string(data), "\r\n"), nil
	}
	return "", nil
}

// Environ is those of the plugin's variables that are set, as "KEY=value".
func (p Plugin) Environ() (env []string) {
	for _, name := range p.Env {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
