//go:build unix

package examples_test

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark/host/hosttest"
	"github.com/tidemark/tidemark/schemas/pgtest"
	"github.com/tidemark/tidemark/sdk/plugintest"
)

var buildTypeScript = sync.OnceValue(func() error {
	dir := filepath.Join(hosttest.Root(), "examples", "typescript")
	if _, err := os.Stat(filepath.Join(dir, "node_modules", ".package-lock.json")); err != nil { // npm writes that last
		if err := runIn(dir, "npm", "ci", "--no-audit", "--no-fund"); err != nil {
			return err
		}
	}
	return runIn(dir, "npm", "run", "build")
})

// typeScriptPlugin builds the example and gives its executable. Its tests run alone: beside the other examples' builds, Node can miss the handshake.
func typeScriptPlugin(t *testing.T) string {
	for _, program := range []string{"node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			pgtest.Skip(t, program+" was not found: install Node 20.19 or later")
		}
	}
	must(t, buildTypeScript())
	return filepath.Join(example(t, "typescript"), "tidemark-plugin-backups")
}

func watchBackups(e *hosttest.Env) {
	e.Configure(`servers: [{name: dumps, url: "file://%s"}]`, filepath.Dir(e.Write("backups/monday.dump", "12345")))
}

func TestTypeScriptKeepsOneRowForEachFile(t *testing.T) {
	plugin := typeScriptPlugin(t)
	hosttest.EachStore(t, func(t *testing.T, e *hosttest.Env) {
		install(t, e, plugin)
		watchBackups(e)
		const segments = 2100 // more than two batches
		for i := range segments {
			e.Write(fmt.Sprintf("backups/wal-%d", i), "")
		}
		e.Write("backups/archive/skipped.dump", "")
		e.MustRun("collect")

		e.Write("backups/monday.dump", "1234567890")
		old := time.Date(2020, 1, 2, 3, 4, 5, 654321000, time.UTC)
		must(t, os.Chtimes(e.Write("backups/copié.dump", "123"), old, old))
		e.MustRun("collect")
		e.MustRun("collect")
		e.Expect("SELECT name, size_bytes FROM backup_files WHERE name LIKE '%dump' ORDER BY name", "copié.dump|3", "monday.dump|10")
		e.Expect("SELECT count(*), min(modified_at) FROM backup_files", fmt.Sprint(segments+2, "|2020-01-02T03:04:05.654321Z"))
	})
}

func TestTypeScriptNamesABadServer(t *testing.T) {
	plugin, e := typeScriptPlugin(t), hosttest.New(t, nil)
	install(t, e, plugin)
	e.Configure(`servers: [{name: gone, url: "file://%s/missing"}, {name: wrong, url: "file://user:s3cret@/backups"}]`, e.Dir)
	if _, stderr, code := e.Run("collect"); code != 1 || !strings.Contains(stderr, "the folder is mounted") || strings.Contains(stderr, "s3cret") {
		t.Errorf("exit %d with %q; want 1, the fix and no password", code, stderr)
	}
	e.Expect("SELECT name, status FROM collection_log JOIN servers USING (server_id) ORDER BY name", "gone|unreachable", "wrong|data")
}

func TestTypeScriptPassesTheKit(t *testing.T) {
	plugin, e := typeScriptPlugin(t), hosttest.New(t, nil)
	watchBackups(e)
	e.Write("backups/tuesday.dump", "123")
	conforms(t, e, plugin, plugintest.Fit, plugintest.Once, plugintest.Stable, plugintest.Since, plugintest.Resume)
}

func TestTypeScriptEndsWhenTheHostIsKilled(t *testing.T) {
	plugin, e := typeScriptPlugin(t), hosttest.New(t, nil)
	watchBackups(e)
	// The plugin holds this pipe open for as long as it lives.
	pipe := filepath.Join(e.Dir, "alive")
	must(t, syscall.Mkfifo(pipe, 0o600))
	alive, err := os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer alive.Close()
	e.InstallScript("backups", fmt.Sprintf("exec 9>'%s'; echo $$ >&9; exec '%s'", pipe, plugin))
	host := e.Start()
	must(t, syscall.SetNonblock(int(alive.Fd()), false))
	var pid int
	_, err = fmt.Fscanln(alive, &pid)
	must(t, err)
	hosttest.Eventually(t, "a row", func() bool { return slices.Equal(e.Rows("SELECT name FROM backup_files"), []string{"monday.dump"}) })

	host.End(syscall.SIGKILL)
	stuck := time.AfterFunc(time.Minute, func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	_, _ = io.Copy(io.Discard, alive)
	if !stuck.Stop() {
		t.Error("the plugin outlived its host")
	}
}

// The test starts the plugin itself, because a real host hides its socket and has the kernel end it.
func TestTypeScriptRefusesStrangersAndEndsWithItsStdin(t *testing.T) {
	plugin := typeScriptPlugin(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	sockets, err := os.MkdirTemp("/tmp", "sockets") // a socket's path must be short
	must(t, err)
	defer os.RemoveAll(sockets)
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	command := exec.CommandContext(ctx, plugin)
	command.Env = append(os.Environ(), "TIDEMARK_PLUGIN=collector", "PLUGIN_UNIX_SOCKET_DIR="+sockets,
		"PLUGIN_CLIENT_CERT="+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	stdin, err := command.StdinPipe()
	must(t, err)
	stdout, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	var handshake string
	_, err = fmt.Fscanln(stdout, &handshake)
	must(t, err)

	stranger, err := tls.Dial("unix", strings.Split(handshake, "|")[3], &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
	must(t, err) // under TLS 1.3 the refusal comes with the first read
	defer stranger.Close()
	if _, err := stranger.Read(make([]byte, 1)); err == nil {
		t.Error("a client without the host's certificate was served")
	}
	must(t, stdin.Close())
	if err := command.Wait(); err != nil {
		t.Errorf("the plugin did not end by itself when its stdin closed: %v", err)
	}
}
