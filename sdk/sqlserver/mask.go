package sqlserver

import "github.com/tidemark/tidemark/schemas/sqltext"

// Mask hides the credentials in captured SQL or a message, by the rules of [sqltext.Mask].
func Mask(text string) string { return sqltext.Mask(text) }
