// Package api is a running host's HTTP interface, and the client by which other commands reach it.
package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/service"
)

// Files in data_dir. The lock says that the address is a live host's, so the token is never sent to a stranger.
const (
	tokenFile   = "token"
	lockFile    = "host.lock"
	addressFile = "host.json"
)

// instance is what a running host says of itself in addressFile.
type instance struct {
	Address string `json:"address"`
	PID     int    `json:"pid"`
	Config  string `json:"config"`
}

func absolute(file string) string {
	if file == "" {
		return ""
	}
	file, _ = filepath.Abs(file) // the config was loaded from the working folder
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		return resolved
	}
	return file
}

// claim makes this process the one host of a data folder.
func claim(cfg *config.Config) (*flock.Flock, error) {
	if err := service.MakeDataDir(cfg); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(cfg.DataDir, lockFile))
	// Another command holds the lock for an instant to see whether a host does.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	locked, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	switch {
	case locked:
		_ = os.Remove(filepath.Join(cfg.DataDir, addressFile)) // a killed host's
		return lock, nil
	case ctx.Err() == nil:
		return nil, err
	}
	other, _ := readInstance(cfg)
	fix := "give this one its own data_dir and listen"
	if cfg.Store == "" {
		fix = "move to a PostgreSQL store, which hosts can share: a DuckDB store has one"
	}
	return nil, fmt.Errorf("another host (process %d) is already running on %s; stop it, or %s", other.PID, cfg.DataDir, fix)
}

func announce(cfg *config.Config, listener net.Listener) error {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	encoded, _ := json.Marshal(instance{Address: address.String(), PID: os.Getpid(), Config: absolute(cfg.File)}) // it is plain data
	return os.WriteFile(filepath.Join(cfg.DataDir, addressFile), encoded, 0o600)
}

func readInstance(cfg *config.Config) (i instance, err error) {
	encoded, err := os.ReadFile(filepath.Join(cfg.DataDir, addressFile))
	if err == nil {
		err = json.Unmarshal(encoded, &i)
	}
	return i, err
}

func running(cfg *config.Config) bool {
	lock := flock.New(filepath.Join(cfg.DataDir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return !free && err == nil
}

func readToken(cfg *config.Config) (string, error) {
	token, err := os.ReadFile(filepath.Join(cfg.DataDir, tokenFile))
	return strings.TrimSpace(string(token)), err
}

func ensureToken(cfg *config.Config) (string, error) {
	path := filepath.Join(cfg.DataDir, tokenFile)
	token, err := readToken(cfg)
	if errors.Is(err, fs.ErrNotExist) || err == nil && token == "" {
		token = rand.Text()
		err = os.WriteFile(path, []byte(token+"\n"), 0o600)
	}
	if err != nil {
		return "", err
	}
	return token, os.Chmod(path, 0o600)
}
