// Package icebergrest speaks to an Iceberg REST catalog. It keeps no answers but the server's config and a token.
//
// iceberg-go's client is not used, since each call here needs the catalog's deadline, and an error that says whether it arrived.
package icebergrest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/catfs/catfs/internal/contain"
	"github.com/catfs/catfs/internal/remote"
)

// Config says where a catalog is, and who asks.
type Config struct {
	URI, Warehouse, Prefix string
	Headers                map[string]string
	// Token is a bearer token. Credential is OAuth2's "ID:SECRET", or only the secret.
	Token, Credential                   string
	OAuthURI, Scope, Audience, Resource string
	// HasViews is for a server that has them, and names no endpoints.
	HasViews bool
	// OwnStorage names the properties of S3 that the user has set, for which the server's defaults do not count.
	OwnStorage []string
}

// Client is safe for concurrent use.
type Client struct {
	Server *remote.Server
	config Config
	base   *url.URL
	http   *http.Client

	flights singleflight.Group
	mu      sync.Mutex
	session *session
	token   token
}

// Address returns a URI as it may be shown.
func Address(uri string) string {
	u, err := url.Parse(uri)
	if err != nil {
		return "a URL that cannot be read"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/")}).String()
}

// Name returns what messages call the catalog at a URI.
func Name(uri string) string { return "the REST catalog at " + Address(uri) }

func parseURI(key, uri string) (*url.URL, error) {
	u, err := url.Parse(uri)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the REST catalog's %s is no URL: write one such as https://catalog.example.com/api", key)
	}
	return u, nil
}

// New contacts nothing.
func New(server *remote.Server, config Config) (*Client, error) {
	base, err := parseURI("uri", config.URI)
	if err == nil && config.OAuthURI != "" {
		_, err = parseURI("oauth2-server-uri", config.OAuthURI)
	}
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = Parallel
	return &Client{
		Server: server, config: config, base: base, token: token{text: config.Token},
		http: &http.Client{Transport: transport, CheckRedirect: checkRedirect},
	}, nil
}

// Parallel is how many requests one task may have open.
const Parallel = 8

// Close ends the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) name() string { return Name(c.config.URI) }

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

const maxRedirects = 5

// checkRedirect keeps tokens and secrets where they were sent. A change that became a GET would seem to have been made.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// exchange is one request and its reply.
type exchange struct {
	peer        string // for messages
	method, url string
	header      http.Header
	body        []byte
	// into takes the reply's JSON.
	into any
	// bearer, if set, is a token that the server has given, in place of the user's.
	bearer string

	// sent is set once the request may have arrived.
	sent   atomic.Bool
	status int
	etag   string
}

const maxReply = 1 << 30

// send makes one attempt. Its error is Passing if another may fare better.
func (c *Client) send(ctx context.Context, x *exchange) error {
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.sent.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, x.method, x.url, bytes.NewReader(x.body))
	if err != nil {
		return c.unreachable(x, err)
	}
	request.Header = x.header.Clone()
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", cmp.Or(x.header.Get("User-Agent"), "catfs"))
	reply, err := c.http.Do(request)
	if err != nil {
		return c.unreachable(x, err)
	}
	defer func() { _ = reply.Body.Close() }()
	x.status, x.etag = reply.StatusCode, reply.Header.Get("ETag")
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	switch {
	case x.status == http.StatusNotModified && x.header.Get("If-None-Match") != "":
		return nil
	case x.status/100 != 2:
		return c.failure(x, reply, body)
	case err != nil:
		return c.unreachable(x, err)
	case x.into == nil && (len(body) == 0 || json.Valid(body)):
		return nil
	}
	var head struct{ Error any }
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) || json.Unmarshal(body, &head) != nil || head.Error != nil || json.Unmarshal(body, x.into) != nil {
		return remote.Passing(errNotIceberg(x.peer), 0)
	}
	return nil
}

func errNotIceberg(peer string) error {
	return remote.Unavailablef("%s gave a reply that is cut short, or is not Iceberg's: check its address, and any proxy before it", peer)
}

func (c *Client) unreachable(x *exchange, err error) error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err // without the URL
	}
	if inner, ok := errors.AsType[*net.OpError](err); ok && inner.Err != nil {
		err = inner.Err // without this end's port
	}
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return remote.Unavailablef("%s has a certificate that is not trusted (%s): check its address, or mount with its authority in $SSL_CERT_FILE", x.peer, c.scrub(err.Error()))
	}
	if !x.sent.Load() {
		return remote.Unavailablef("%s cannot be reached (%s): see that it is running, and check its address", x.peer, c.scrub(err.Error()))
	}
	return remote.Passing(remote.Unavailablef("%s cut its reply off (%s): try again", x.peer, c.scrub(err.Error())), 0)
}

// once runs fetch for all who need it at the same time.
func once[T any](ctx context.Context, c *Client, key string, fetch func(context.Context) (T, error)) (value T, _ error) {
	select {
	case result := <-c.flights.DoChan(key, func() (any, error) {
		return contain.Value(func() (T, error) { return fetch(context.WithoutCancel(ctx)) })
	}):
		value, _ = result.Val.(T)
		return value, result.Err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
