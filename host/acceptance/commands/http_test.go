package commands_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidemark/tidemark/host/hosttest"
)

func TestHTTPNeedsTheTokenAndItsOwnName(t *testing.T) {
	t.Parallel()
	env := hosttest.New(t, nil)
	host := env.Start()
	address := regexp.MustCompile(`Listening on (\S+)\.`).FindStringSubmatch(host.Output.String())[1]
	path := filepath.Join(env.Dir, "data", "token")
	token, err := os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the token file: %v, %v", info, err)
	}
	bearer := "Bearer " + strings.TrimSpace(string(token))
	for _, test := range []struct {
		path, host, authorization string
		want                      int
	}{
		{"/api/v1/status", address, bearer, http.StatusOK},
		{"/api/v1/status", "localhost", bearer, http.StatusOK},
		{"/api/v1/status", address, "", http.StatusUnauthorized},
		{"/api/v1/query", address, bearer + "x", http.StatusUnauthorized},
		{"/", address, "Bearer ", http.StatusUnauthorized},
		{"/api/v1/status", "rebound.example", bearer, http.StatusForbidden},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+test.path, nil)
		request.Host = test.host
		request.Header.Set("Authorization", test.authorization)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != test.want {
			t.Errorf("%+v: %s", test, response.Status)
		}
	}
	if code := host.End(syscall.SIGTERM); code != 0 {
		t.Fatalf("exit %d", code)
	}
	env.Start()
	if again, _ := os.ReadFile(path); string(again) != string(token) {
		t.Fatal("a restart changed the token")
	}
}
