// Package dashboard is the page that a running host serves: plain ES modules, embedded as they are.
//
// The files hold no data. The page gets that from the host's API, with the key that signing in gives it.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed web
var web embed.FS

// AssetPrefix starts the path of each file that the page loads.
const AssetPrefix = "/assets/"

// policy lets the page load its own files and call its own host. Trusted Types makes a browser refuse text as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types xml"

// types does not depend on the machine's own list, which a browser would be held to by nosniff.
var types = map[string]string{".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// Page writes the page itself.
func Page(w http.ResponseWriter, status int) { serve(w, "index.html", status) }

// Asset writes the file that a path names after [AssetPrefix].
func Asset(w http.ResponseWriter, name string) { serve(w, name, http.StatusOK) }

func serve(w http.ResponseWriter, name string, status int) {
	content, err := fs.ReadFile(web, "web/"+name)
	if err != nil {
		http.Error(w, "the dashboard has no such file", http.StatusNotFound)
		return
	}
	header := w.Header()
	header.Set("Content-Type", types[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	w.WriteHeader(status)
	_, _ = w.Write(content) // the browser may have gone
}
