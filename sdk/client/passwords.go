package client

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A connection string has several dialects, which end a password differently.
var passwordPatterns = func() (patterns []*regexp.Regexp) {
	for _, value := range []string{`'((?:[^'\\]|\\.)*)'`, `"((?:[^"]|"")*)"`, `\{((?:[^}]|\}\})*)\}`, `([^;]*)`, `([^&]*)`, `(\S*)`} {
		patterns = append(patterns, regexp.MustCompile(`(?i)(?:password|pwd)\s*=\s*`+value))
	}
	return append(patterns, regexp.MustCompile(`^[^:]+://[^:/]*:(.*)@`), regexp.MustCompile(`^[^:]+://[^:/]*:([^@]*)@`))
}()

var unquote = strings.NewReplacer(`\'`, `'`, `\\`, `\`, `""`, `"`, `}}`, `}`)

// PasswordsIn lists, once each, every reading of the password in a URL or a key=value string.
func PasswordsIn(serverURL string) (passwords []string) {
	for _, pattern := range passwordPatterns {
		for _, match := range pattern.FindAllStringSubmatch(serverURL, -1) {
			value := strings.TrimSpace(match[1])
			inPath, _ := url.PathUnescape(value) // empty unless it is escaped so
			inQuery, _ := url.QueryUnescape(value)
			for _, reading := range []string{value, inPath, inQuery, unquote.Replace(value)} {
				if reading != "" && !slices.Contains(passwords, reading) {
					passwords = append(passwords, reading)
				}
			}
		}
	}
	return passwords
}

// Spellings is a secret as a plugin's output might hold it: plain, quoted, in JSON, in a URL or in a header.
func Spellings(secret string) []string {
	quoted := strconv.Quote(secret)
	inJSON, _ := json.Marshal(secret) // any string can be
	return []string{
		secret, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(secret), url.PathEscape(secret),
		url.UserPassword("", secret).String()[1:], base64.RawStdEncoding.EncodeToString([]byte(secret)),
	}
}
