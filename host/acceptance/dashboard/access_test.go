package dashboard_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tidemark/tidemark/host/hosttest"
)

func tokenOf(t *testing.T, env *hosttest.Env) string {
	token, err := os.ReadFile(filepath.Join(env.Dir, "data", "token"))
	must(t, err)
	return strings.TrimSpace(string(token))
}

func checkSignIn(b *tab, env *hosttest.Env) {
	link := b.server.Link()
	signOut := func() { b.turn(func() { b.eval(`document.querySelector(".banner button:last-child").click()`) }) }
	follow := func() { b.turn(func() { b.eval("location.href = %s", quote(link)) }) }
	signOut()
	follow()
	want(b.t, "the address and the cookies, once signed in", b.eval(`[location.hash, document.cookie, document.title]`), "#/,,Fleet · Tidemark")
	signOut()
	follow()
	b.shows(".sign-in", "has been used")
	b.click("#token")
	b.turn(func() { b.do(chromedp.KeyEvent(tokenOf(b.t, env) + kb.Enter)) })
	want(b.t, "the title", b.eval("document.title"), "Fleet · Tidemark")
	want(b.t, "the token is kept", strings.Contains(b.eval("JSON.stringify(localStorage)"), tokenOf(b.t, env)), false)
}

func TestThePagesKeyOnlyReads(t *testing.T) {
	t.Parallel()
	env := hosttest.New(t, nil)
	env.Collect("local_memory")
	server := env.Listen(t)
	send := func(method, path, secret, body string) (status int, header http.Header, text string) {
		request, err := http.NewRequestWithContext(t.Context(), method, server.PageURL()+path, strings.NewReader(body))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+secret)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		content, err := io.ReadAll(response.Body)
		must(t, err)
		return response.StatusCode, response.Header, string(content)
	}
	signIn := func(secret string) string {
		var answer struct{ Result string }
		_, _, text := send("POST", "api/v1/sign-in", "", fmt.Sprintf(`{"secret": %q}`, secret))
		must(t, json.Unmarshal([]byte(text), &answer))
		return answer.Result
	}
	_, code, _ := strings.Cut(server.Link(), "#code=")
	want(t, "a key for no secret", signIn(""), "")
	key := signIn(code)
	want(t, "a key for a key", signIn(key), "")
	end, signature, _ := strings.Cut(key, ".")
	for _, test := range []struct {
		request, secret string
		status          int
	}{
		{"POST api/v1/fleet", key, 200}, {"POST api/v1/collection", key, 200}, {"POST api/v1/ask", key, 200},
		{"POST api/v1/range", key, 200}, {"POST api/v1/alert/list", key, 200}, {"POST api/v1/alert/mute", key, 401}, {"POST api/v1/alert/unmute", key, 401},
		{"POST api/v1/fleet", "", 401}, {"POST api/v1/fleet", code, 401}, {"POST api/v1/fleet", end + "0." + signature, 401},
		{"POST api/v1/purge", key, 401}, {"POST api/v1/query", key, 401}, {"POST api/v1/rewind", key, 401}, {"POST api/v1/link", key, 401}, {"GET metrics", key, 401},
		{"POST api/v1/ask/../purge", key, 401}, {"GET assets/../metrics", "", 404},
		{"GET ", "", 401}, {"GET ", tokenOf(t, env), 200}, {"GET assets/main.js", "", 200},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		status, _, _ := send(method, path, test.secret, "")
		want(t, fmt.Sprintf("%+v", test), status, test.status)
	}
	_, header, _ := send("GET", "", "", "")
	if policy := header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || header.Get("Referrer-Policy") != "no-referrer" {
		t.Errorf("the page's headers: %v", header)
	}
}
