package api

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidemark/tidemark/host/dashboard"
)

// The token allows everything and never reaches a browser by a link. A link holds a code that works once,
// so a browser's history keeps nothing of use. The code buys a key, which allows only the page's operations.
const (
	codeLife = 24 * time.Hour
	keyLife  = 30 * 24 * time.Hour
)

// pageOperations only read.
var pageOperations = []string{"ask", "fleet", "collection", "range", "alert/list"}

func (s *Server) allows(r *http.Request) bool {
	secret, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	secret = strings.TrimSpace(secret)
	name, _ := strings.CutPrefix(r.URL.Path, prefix)
	return name == "sign-in" || isBearer && (same(secret, s.token) || slices.Contains(pageOperations, name) && validKey(secret, s.token, time.Now()))
}

// refuse gives a browser the page, which holds no data and signs in by itself.
func refuse(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if r.Method == http.MethodGet && r.URL.Path == "/" {
		dashboard.Page(w, http.StatusUnauthorized)
		return
	}
	http.Error(w, "send the token in data_dir/token as: Authorization: Bearer TOKEN", http.StatusUnauthorized)
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// keyUntil signs an end time with the token, so a key outlives a restart and a new token ends them all.
func keyUntil(end int64, token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	fmt.Fprintf(mac, "dashboard %d", end)
	return fmt.Sprintf("%d.%x", end, mac.Sum(nil))
}

func validKey(key, token string, now time.Time) bool {
	stamp, _, _ := strings.Cut(key, ".")
	end, err := strconv.ParseInt(stamp, 10, 64)
	return err == nil && now.Unix() < end && same(key, keyUntil(end, token))
}

// codes holds the end time of each link that has not been used, by its code's hash.
type codes struct {
	mu   sync.Mutex
	ends map[[sha256.Size]byte]time.Time
}

func (c *codes) issue(now time.Time) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ends == nil {
		c.ends = map[[sha256.Size]byte]time.Time{}
	}
	maps.DeleteFunc(c.ends, func(_ [sha256.Size]byte, end time.Time) bool { return end.Before(now) })
	code := rand.Text()
	c.ends[sha256.Sum256([]byte(code))] = now.Add(codeLife)
	return code
}

func (c *codes) redeem(code string, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	hash := sha256.Sum256([]byte(code))
	defer delete(c.ends, hash)
	return now.Before(c.ends[hash])
}

// PageURL is where a browser on this machine finds the dashboard.
func (s *Server) PageURL() string {
	address := *s.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String() + "/"
}

// Link signs one browser in. A browser sends what follows the # to no server, and puts it in no referrer.
func (s *Server) Link() string { return s.PageURL() + "#code=" + s.codes.issue(time.Now()) }

func (s *Server) link(context.Context, struct{}) (string, error) { return s.Link(), nil }

// Link has the running host make a [Server.Link].
func (c *Client) Link(ctx context.Context) (string, error) { return call[string](ctx, c, "link", nil) }

// signIn trades a link's code, or the token, for a key.
func (s *Server) signIn(_ context.Context, request struct{ Secret string }) (string, error) {
	now, secret := time.Now(), strings.TrimSpace(request.Secret)
	if !s.codes.redeem(secret, now) && !same(secret, s.token) {
		return "", errors.New("that link has been used or is too old, or that is not this host's token")
	}
	return keyUntil(now.Add(keyLife).Unix(), s.token), nil
}
