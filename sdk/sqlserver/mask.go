package sqlserver

import (
	"regexp"
	"strings"
)

var (
	credentialPattern = regexp.MustCompile(`(?is)` +
		// A name such as PASSWORD, @rmtpassword or Pwd that is given a value, perhaps after a type or a comment.
		`(?:password|passwd|pwd|secret|passphrase|key_source|identity_value|accountkey|api_?key|token)\w*["\]]?` +
		`(?:\s+(?:as\s+)?n?(?:(?:var)?char|sysname)\s*(?:\(\s*\w+\s*\))?)?(?:\s|/\*.*?\*/|--[^\n]*\n)*[=:]\s*\S` +
		// Routines that take a credential by position.
		`|\b(?:sp_(?:addlogin|password|addlinkedsrvlogin|addapprole|setapprole|approlepassword|change_users_login|adddistributor|xp_cmdshell_proxy_account)` +
		`|(?:en|de)cryptby(?:passphrase|cert|asymkey|keyauto\w+)|signby\w+|pwdencrypt|pwdcompare|openrowset|opendatasource)\b.` +
		// Command lines, URLs and headers.
		`|\b(?:sqlcmd|osql|bcp|dtexec)\b.*?\s[-/]P.|\bnet\s+user?\s.|[?&]sig=.|\bbearer\s.|\b(?:identified\s+by|with\s+password)\s+'`)
	urlLoginPattern = regexp.MustCompile(`(://[^\s:/@]+:)\S+@`)
	literalPattern  = regexp.MustCompile(`'[^']*'`)
)

// Mask hides the credentials in captured SQL or a message. Quoting can nest to any depth, so
// text that gives a credential loses its earlier strings and everything from the credential on.
func Mask(text string) string {
	text = urlLoginPattern.ReplaceAllString(text, "$1***@")
	found := credentialPattern.FindStringIndex(text)
	if found == nil {
		return text
	}
	kept := []rune(text[:found[1]]) // the match ends with the credential's first character
	if kept[len(kept)-1] == '@' && strings.HasPrefix(text, "(@") && !strings.Contains(text, "'") {
		return text // a parameterized statement, whose values are not in its text
	}
	return literalPattern.ReplaceAllString(string(kept[:len(kept)-1]), "'***'") + "***"
}
