package channel

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// webhook posts the message itself, with the headers of the Standard Webhooks specification.
func (t target) webhook(ctx context.Context, m Message) error {
	body := encode(struct {
		Title string `json:"title"`
		Message
	}{m.Title(), m})
	stamp := strconv.FormatInt(time.Now().Unix(), 10)
	header := http.Header{"Webhook-Id": {m.ID}, "Webhook-Timestamp": {stamp}}
	if key, _ := signingKey(t.secret); len(key) > 0 { // checked when the channel was opened
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(m.ID + "." + stamp + "."))
		mac.Write(body)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return t.post(ctx, body, header)
}

// signingKey is the bytes that a secret in the specification's form encodes, and otherwise the secret's own.
func signingKey(secret string) ([]byte, error) {
	encoded, standard := strings.CutPrefix(secret, "whsec_")
	if !standard {
		return []byte(secret), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("the secret starts with whsec_, but the rest is not base64; copy it again")
	}
	return key, nil
}
