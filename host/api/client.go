package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tidemark/tidemark/host/config"
	"github.com/tidemark/tidemark/host/service"
	"github.com/tidemark/tidemark/schemas"
)

// Client carries [service.Operations] to a running host.
type Client struct {
	instance
	token string
	http  http.Client
}

// Find gives a client of the host that is running on a config's data folder, or nil if none is.
func Find(cfg *config.Config) (*Client, error) {
	for start := time.Now(); running(cfg); time.Sleep(20 * time.Millisecond) {
		found, err := readInstance(cfg)
		if err != nil && time.Since(start) < 2*time.Second { // it has only just started
			continue
		}
		c := &Client{instance: found, http: http.Client{Transport: &http.Transport{DisableKeepAlives: true}}} // no proxy
		if err == nil {
			c.token, err = readToken(cfg)
		}
		if err != nil {
			return nil, fmt.Errorf("a host is running on %s, but cannot be reached: %w; run this command as the host's user", cfg.DataDir, err)
		}
		return c, nil
	}
	return nil, nil
}

// SameConfig is an error unless the host was started with this config file, and so has its servers and collectors.
func (c *Client) SameConfig(cfg *config.Config) error {
	if c.Config == absolute(cfg.File) {
		return nil
	}
	return fmt.Errorf("the host that holds %s (process %d) runs another config, %q; use that one, or stop the host", cfg.DataDir, c.PID, c.Config)
}

func (c *Client) post(ctx context.Context, path string, body io.Reader, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.Address+prefix+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("the running host (process %d) did not answer: %w", c.PID, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1000))
		return fmt.Errorf("the running host answered %s: %s", response.Status, strings.TrimSpace(string(reason)))
	}
	return read(response)
}

func jsonBody(request any) io.Reader {
	encoded, _ := json.Marshal(request) // requests are plain data
	return bytes.NewReader(encoded)
}

func call[Response any](ctx context.Context, c *Client, path string, body io.Reader) (result Response, err error) {
	err = c.post(ctx, path, body, func(response *http.Response) error {
		for frames := json.NewDecoder(response.Body); ; {
			var f frame
			switch err := frames.Decode(&f); {
			case err != nil:
				return fmt.Errorf("the running host stopped before it had answered: %w", err)
			case f.Progress != nil:
				service.ReportProgress(ctx, *f.Progress)
			case f.Error != "":
				return errors.New(f.Error)
			default:
				return json.Unmarshal(f.Result, &result)
			}
		}
	})
	return result, err
}

func (c *Client) Collect(ctx context.Context, request service.CollectRequest) (service.Collected, error) {
	return call[service.Collected](ctx, c, "collect", jsonBody(request))
}

func (c *Client) Status(ctx context.Context, _ struct{}) (service.Status, error) {
	return call[service.Status](ctx, c, "status", nil)
}

func (c *Client) Explain(ctx context.Context, request service.StreamRequest) ([]service.StreamStatus, error) {
	return call[[]service.StreamStatus](ctx, c, "explain", jsonBody(request))
}

func (c *Client) Rewind(ctx context.Context, request service.RewindRequest) (service.Rewound, error) {
	return call[service.Rewound](ctx, c, "rewind", jsonBody(request))
}

func (c *Client) Purge(ctx context.Context, request service.PurgeRequest) ([]service.Purged, error) {
	return call[[]service.Purged](ctx, c, "purge", jsonBody(request))
}

func (c *Client) Verify(ctx context.Context, declared []service.Declared) (schemas.Faults, error) {
	return call[schemas.Faults](ctx, c, "verify", jsonBody(declared))
}

func (c *Client) Reload(ctx context.Context) (service.Reloaded, error) {
	return call[service.Reloaded](ctx, c, "reload", nil)
}

func (c *Client) Import(ctx context.Context, request service.ImportRequest) (service.Imported, error) {
	file, err := os.Open(request.Path)
	if err != nil {
		return service.Imported{}, err
	}
	defer file.Close()
	query := url.Values{"server": {request.Server}, "collector": {request.Collector}, "name": {request.Path}}
	return call[service.Imported](ctx, c, "import?"+query.Encode(), file)
}

func (c *Client) Query(ctx context.Context, request service.QueryRequest, w io.Writer) error {
	return c.download(ctx, "query", jsonBody(request), w)
}

func (c *Client) download(ctx context.Context, path string, body io.Reader, w io.Writer) error {
	return c.post(ctx, path, body, func(response *http.Response) error {
		if _, err := io.Copy(w, response.Body); err != nil {
			return fmt.Errorf("the result was cut short: %w", err)
		}
		if message, _ := url.QueryUnescape(response.Trailer.Get(errorTrailer)); message != "" {
			return errors.New(message)
		}
		return nil
	})
}
