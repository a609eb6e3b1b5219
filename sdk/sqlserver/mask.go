package sqlserver

import (
	"regexp"
	"slices"
	"strings"
)

// sign is a way in which text gives a credential. Its pattern ends with the credential's first character.
type sign struct {
	words   []string // one of them starts every match; looking for them first is far quicker than the pattern
	pattern *regexp.Regexp
}

func newSign(words, then string) sign {
	list := strings.Fields(words)
	return sign{list, regexp.MustCompile(`(?is)(?:` + strings.Join(list, "|") + `)` + then)}
}

var (
	signs = []sign{
		// A name such as PASSWORD or @rmtpassword that is given a value, perhaps after a type or a comment.
		newSign("password passwd pwd secret passphrase key_source identity_value accountkey apikey api_key token",
			`\w*["\]]?(?:\s+(?:as\s+)?n?(?:(?:var)?char|sysname)\s*(?:\(\s*\w+\s*\))?)?(?:\s|/\*.*?\*/|--[^\n]*\n)*[=:]\s*\S`),
		// Routines that take one by position.
		newSign("sp_addlogin sp_password sp_addlinkedsrvlogin sp_addapprole sp_setapprole sp_approlepassword sp_change_users_login "+
			"sp_adddistributor sp_xp_cmdshell_proxy_account cryptbypassphrase decryptbycert decryptbyasymkey decryptbykeyauto "+
			"signbycert signbyasymkey pwdencrypt pwdcompare openrowset opendatasource", `\w*\W`),
		// Other engines' SQL, command lines, URLs and headers.
		newSign("identified password", `\s+(?:by\s+)?'`),
		newSign("sqlcmd osql bcp dtexec", `\b.*?\s[-/]P.`),
		newSign("net", `\s+user?\s.`),
		newSign("sig=", `.`),
		newSign("bearer", `\s.`),
	}
	urlLoginPattern = regexp.MustCompile(`(://[^\s:/@]+:)\S+@`)
	literalPattern  = regexp.MustCompile(`'[^']*'`)
)

// Mask hides the credentials in captured SQL or a message. Quoting can nest to any depth, so
// text that gives a credential loses its earlier strings and everything from the credential on.
func Mask(text string) string {
	if strings.Contains(text, "://") {
		text = urlLoginPattern.ReplaceAllString(text, "$1***@")
	}
	lower, upTo := strings.ToLower(text), ""
	for _, s := range signs {
		if !slices.ContainsFunc(s.words, func(word string) bool { return strings.Contains(lower, word) }) {
			continue
		}
		if found := s.pattern.FindStringIndex(text); found != nil && (upTo == "" || found[1] < len(upTo)) {
			upTo = text[:found[1]]
		}
	}
	// A parameterized statement's values are not in its text.
	if upTo == "" || strings.HasPrefix(text, "(@") && strings.HasSuffix(upTo, "@") && !strings.Contains(text, "'") {
		return text
	}
	kept := []rune(upTo)
	return literalPattern.ReplaceAllString(string(kept[:len(kept)-1]), "'***'") + "***"
}
