package channel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/config"
)

// client follows no redirect: it would turn a POST into a GET that seems to succeed, or carry a secret elsewhere.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// object is a JSON object.
type object = map[string]any

func encode(payload any) []byte {
	body, _ := json.Marshal(payload) // it is plain data, and its numbers are finite
	return body
}

func (t target) post(ctx context.Context, body []byte, header http.Header) error {
	all := http.Header{"Content-Type": {"application/json"}}
	maps.Copy(all, header)
	return t.request(ctx, http.MethodPost, body, all)
}

func (t target) request(ctx context.Context, method string, body []byte, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, method, t.url.String(), bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", "Tidemark")
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is the verdict
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	reason := "the service answered " + response.Status
	if response.StatusCode/100 == 3 {
		reason += "; give the URL that it redirects to"
	} else if text := strings.TrimSpace(string(answer)); text != "" {
		reason += ": " + text
	}
	// Other refusals, such as 401 and 404, end when someone mends the config.
	final := slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, response.StatusCode)
	return &Error{Reason: reason, Final: final, RetryAfter: time.Duration(seconds) * time.Second}
}

func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// Beat sends a heartbeat. An error is an [*Error].
func Beat(ctx context.Context, address *config.Address) error {
	endpoint, err := address.Read(config.WebSchemes...)
	if err != nil {
		return &Error{Reason: err.Error()}
	}
	t := target{url: endpoint}
	return t.attempt(ctx, func(ctx context.Context) error { return t.request(ctx, http.MethodGet, nil, nil) })
}
