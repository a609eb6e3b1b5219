package sqltext

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	hidden = "***"
	// maxHarmless bounds the searches for one sign, each of which can read the rest of the text.
	maxHarmless = 32
)

// sign is a way in which text gives a credential. Its pattern ends with the credential's first character.
type sign struct {
	words   []string // one of them starts every match; looking for them first is far quicker than the pattern
	pattern func() *regexp.Regexp
}

func newSign(words, then string) sign {
	list := strings.Fields(words)
	return sign{list, sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?is)(?:` + strings.Join(list, "|") + `)` + then)
	})}
}

const (
	secretNames = "password passwd pwd secret passphrase token credential key_source identity_value sshpass _pass -pass " +
		"accountkey account_key account-key apikey api_key api-key access_key access-key storage_key private_key " +
		"encryption_key encryption-key sodium_key pgp_key"
	gap         = `(?:\s|/\*.*?\*/|--[^\n]*\n)*`
	dollarQuote = `\$(?:[\pL_][\pL\pN_]*)?\$`
)

var (
	signs = []sign{
		// A name such as PASSWORD or @rmtpassword that is given a value, perhaps after a type or a comment.
		newSign(secretNames, `[\w-]*\\?["\]]?(?:\s+(?:as\s+)?n?(?:(?:var)?char|sysname|text)\s*(?:\(\s*\w+\s*\))?)?`+gap+`(?:=>|:=|[=:])\s*\S`),
		// The same with no operator: roles, user mappings, SET ... TO and format().
		newSign(secretNames+" identified", `\w*"?`+gap+`(?:(?:by|to)\b`+gap+`)?(?:(?:\b(?:e|n|u&))?'|`+dollarQuote+`|%[ls])`),
		newSign(secretNames, `\w*[^()]*\)\s*values\s*\(\s*\S`),
		newSign("set_config", `\s*\(\s*'[^']*(?:pass|secret|token|key)[^']*'.`),
		// A password whose quotes were forgotten is refused by the server, and logged.
		newSign("create alter", `\s+(?:role|user|group)\s[^;]*?\bpassword\s+\S`),
		// Routines that take one by position.
		newSign("sp_addlogin sp_password sp_addlinkedsrvlogin sp_addapprole sp_setapprole sp_approlepassword sp_change_users_login "+
			"sp_adddistributor sp_xp_cmdshell_proxy_account cryptbypassphrase decryptbycert decryptbyasymkey decryptbykeyauto "+
			"signbycert signbyasymkey pwdencrypt pwdcompare openrowset opendatasource pgp_sym_ pgp_pub_decrypt", `\w*\W`),
		newSign("crypt crypt_iv hmac create_aws_credentials", `\s*\(`),
		// Command lines, URLs and headers.
		newSign("sshpass -pass -secret -token -account-key -access-key -api-key -sas-token", `[\w-]*\s+\S`),
		newSign("sqlcmd osql bcp dtexec", `\b.*?\s[-/]P.`),
		newSign("curl lftp smbclient", `\b.*?\s(?:-u|--user).`),
		newSign("openssl", `\b.*?\s-k\s`),
		newSign("net", `\s+user?\s.`),
		newSign("sig= signature= authorization:", `.`),
		newSign("bearer", `\s.`),
	}
	urlLoginPattern      = regexp.MustCompile(`(://[^\s:/]*:)\S+@`)
	stringsPattern       = regexp.MustCompile(`(?s)(?:'|` + dollarQuote + `).*(?:'|` + dollarQuote + `)`)
	secretSettingPattern = regexp.MustCompile(`(?i)(?:password|passwd|pwd|[._]pass|secret|token|[._]key|apikey|salt|passphrase(?:_command)?)$`)
	conninfoPattern      = regexp.MustCompile(`(?s)(\w+)\s*=\s*(?:'(?:[^'\\]|\\.)*'|(?:[^\s'\\]|\\.)(?:[^\s\\]|\\.)*)`)
)

// Mask hides the credentials in captured SQL of either dialect, a command line or a message. Quoting can
// nest to any depth, so text that gives a credential loses its earlier strings and everything from the credential on.
func Mask(text string) string {
	cut := firstCredential(text)
	if !strings.Contains(text, "://") && cut == len(text) {
		return text
	}
	// A URL's password may itself look like a sign, and then the cut goes before it.
	for _, login := range urlLoginPattern.FindAllStringSubmatchIndex(text, -1) {
		if login[3] < cut && cut < login[1] {
			cut = login[3]
		}
	}
	kept := urlLoginPattern.ReplaceAllString(text[:cut], "$1"+hidden+"@")
	if cut == len(text) {
		return kept
	}
	return stringsPattern.ReplaceAllString(kept, "'"+hidden+"'") + hidden
}

// firstCredential is the offset of the first value that a sign points to, or the end of the text.
func firstCredential(text string) int {
	hinted, cut := hints(strings.ToLower(text)), len(text)
	if hinted == 0 {
		return cut
	}
	names := sync.OnceValue(func() map[int]bool { return valuelessTokens(text) })
	for i, s := range signs {
		if hinted&(1<<i) == 0 {
			continue
		}
		for from, tries := 0, 0; from < cut; tries++ {
			found := s.pattern().FindStringIndex(text[from:])
			if found == nil {
				break
			}
			from += found[1]
			_, size := utf8.DecodeLastRuneInString(text[:from])
			if !names()[from-size] || tries == maxHarmless {
				cut = min(cut, from-size)
			}
		}
	}
	return cut
}

// hint is a word, and the sign that it may start.
type hint struct {
	word string
	sign int
}

func opening(text string) int { return int(text[0]&31)<<5 | int(text[1]&31) }

var hintsByOpening = sync.OnceValue(func() *[1 << 10][]hint {
	var table [1 << 10][]hint
	for i, s := range signs {
		for _, word := range s.words {
			table[opening(word)] = append(table[opening(word)], hint{word, i})
		}
	}
	return &table
})

// hints has a bit for each sign of which a word is in the text. It reads the text once, where a search for each word would read it a hundred times.
func hints(lower string) (found uint64) {
	table := hintsByOpening()
	for ; len(lower) > 1; lower = lower[1:] {
		for _, h := range table[opening(lower)] {
			if lower[min(2, len(lower)-1)] == h.word[2] && strings.HasPrefix(lower, h.word) {
				found |= 1 << h.sign
			}
		}
	}
	return found
}

// valuelessTokens gives the offsets of the names, placeholders and operators of a query that holds no string.
// Such a query, parameterized or normalized, can compare a password without giving one.
func valuelessTokens(text string) map[int]bool {
	tokens := tokenize(text, PostgreSQL)
	if !slices.Contains([]string{"select", "insert", "update", "delete", "merge", "with", "call", "("}, textAt(tokens, 0)) ||
		slices.ContainsFunc(tokens, token.isString) {
		return nil
	}
	offsets := map[int]bool{}
	for _, t := range tokens {
		offsets[t.start] = t.text != `"` && !t.isNumber()
	}
	return offsets
}

// MaskSetting hides the credentials in the value of a server setting.
func MaskSetting(name, value string) string {
	switch {
	case value != "" && secretSettingPattern.MatchString(name):
		return hidden
	case strings.HasSuffix(name, "conninfo") && !strings.Contains(value, "://") && strings.TrimSpace(conninfoPattern.ReplaceAllString(value, "")) == "":
		// A well-formed connection string keeps what follows its password, which is usually the host.
		return conninfoPattern.ReplaceAllStringFunc(value, func(pair string) string {
			if key := conninfoPattern.FindStringSubmatch(pair)[1]; secretSettingPattern.MatchString(key) {
				return key + "=" + hidden
			}
			return Mask(pair)
		})
	}
	return Mask(value)
}
