package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tidemark/tidemark/sdk"
)

const (
	schemeTLS   = "patroni"
	schemePlain = "patroni+http"
	defaultPort = "8008"

	// nodeTimeout leaves a run time to try the other nodes.
	nodeTimeout = 5 * time.Second
	maxAnswer   = 8 << 20
)

// options is a server's `options` in the config.
type options struct {
	Peers  []string `json:"peers"`
	CAFile string   `json:"ca_file"`
}

// cluster is one server. Collectors find it in [sdk.Server.Source].
type cluster struct {
	nodes  []url.URL
	client *http.Client
}

var (
	_ sdk.Prober = (*cluster)(nil)
	_ io.Closer  = (*cluster)(nil)
)

// open checks the URL and the options. It does not connect, since the cluster may be down.
func open(_ context.Context, server *sdk.Server) (any, error) {
	var o options
	if err := server.Options.Decode(&o); err != nil {
		return nil, err
	}
	scheme, first, _ := strings.Cut(server.URL, "://")
	c := &cluster{}
	for _, address := range append([]string{first}, o.Peers...) {
		node, err := nodeURL(scheme, address)
		if err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, node)
	}
	roots, err := loadRoots(o.CAFile)
	if err != nil {
		return nil, err
	}
	c.client = &http.Client{Timeout: nodeTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return c, nil
}

func nodeURL(scheme, address string) (url.URL, error) {
	parsed, err := url.Parse("//" + strings.TrimSuffix(address, "/"))
	if err != nil || parsed.Hostname() == "" || *parsed != (url.URL{Host: parsed.Host}) {
		// The address is not quoted, because it may hold a password.
		return url.URL{}, sdk.Errorf(sdk.Data, "the URL or one of the peers is not just a host and port; write patroni://db1:8008 and peers: [db2:8008]")
	}
	node := url.URL{Scheme: "https", Host: parsed.Host}
	if parsed.Port() == "" {
		node.Host = net.JoinHostPort(parsed.Hostname(), defaultPort)
	}
	if strings.EqualFold(scheme, schemePlain) {
		node.Scheme = "http"
	}
	return node, nil
}

// loadRoots gives nil, which means the system's authorities, if there is no file.
func loadRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(file)
	if err != nil {
		return nil, sdk.Errorf(sdk.Data, "ca_file: %w; give the absolute path of a PEM file", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, sdk.Errorf(sdk.Data, "ca_file %s holds no certificate; give a PEM file", file)
	}
	return roots, nil
}

// Probe lets `tidemark check` try the server.
func (c *cluster) Probe(ctx context.Context) (sdk.Info, error) {
	_, err := get[clusterState](ctx, c, "/cluster")
	return sdk.Info{}, err
}

// Close is called when the server leaves the config.
func (c *cluster) Close() error {
	c.client.CloseIdleConnections()
	return nil
}

// get asks each node in turn. Any node knows the whole cluster, and the first may be the one that failed.
func get[T any](ctx context.Context, c *cluster, path string) (T, error) {
	var failures []string
	for _, node := range c.nodes {
		var answer T
		err := c.fetch(ctx, node.JoinPath(path).String(), &answer)
		if err == nil || ctx.Err() != nil {
			return answer, err
		}
		failures = append(failures, err.Error())
	}
	return *new(T), sdk.Errorf(sdk.Unreachable, "no node answered: %s; check the URL, peers and ca_file, and write %s:// if the API has no TLS",
		strings.Join(failures, ", "), schemePlain)
}

func (c *cluster) fetch(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s gave %s", address, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into); err != nil {
		return fmt.Errorf("%s gave no Patroni answer of under %d MiB: %w", address, maxAnswer>>20, err)
	}
	return nil
}
