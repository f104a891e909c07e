package daemon

import (
	"context"

	icebergcatalog "github.com/catfs/catfs/catalog/iceberg"
	"github.com/catfs/catfs/internal/database"
	"github.com/catfs/catfs/internal/icebergrest"
	"github.com/catfs/catfs/internal/metastore"
	"github.com/catfs/catfs/internal/s3/s3conf"
)

// openIceberg opens a catalog of the type iceberg, or an extension.
func (e *entry) openIceberg(ctx context.Context) (_ *icebergcatalog.Catalog, err error) {
	options := icebergcatalog.Options{
		Disk: e.daemon.disk(e.Name), Warehouse: e.Iceberg.Warehouse, Database: e.Iceberg.Database, Name: e.Iceberg.Name,
		NoLocks: e.Iceberg.NoLocks, ReadOnly: e.daemon.options.ReadOnly, Trash: e.store,
	}
	if uris := e.Iceberg.Metastores; len(uris) > 0 {
		if options.Metastore, err = metastore.New(e.server(metastore.Name(uris)), uris); err != nil {
			return nil, err
		}
		e.onClose(options.Metastore.Close)
	}
	if s := e.Iceberg.Server; s.URL != "" {
		source, err := database.Parse(database.Config{URL: s.URL, User: s.User, Password: s.Password, Properties: s.Properties, ReadOnly: e.daemon.options.ReadOnly})
		if err != nil {
			return nil, err
		}
		options.Server = source.Open(e.server(source.Name))
	}
	if r := e.Iceberg.REST; r.URI != "" {
		options.REST, err = icebergrest.New(e.server(icebergrest.Name(r.URI)), icebergrest.Config{
			URI: r.URI, Warehouse: r.Warehouse, Prefix: r.Prefix, Headers: r.Headers, Token: r.Token, Credential: r.Credential,
			OAuthURI: r.OAuthURI, Scope: r.Scope, Audience: r.Audience, Resource: r.Resource, HasViews: r.HasViews, OwnStorage: ownStorage(e.S3.Settings),
		})
		if err != nil {
			return nil, err
		}
	}
	if e.HasStateDir() {
		options.StateDir = e.Warehouse
	}
	opened, err := icebergcatalog.Open(ctx, options)
	if err == nil {
		e.onClose(opened.Close)
	}
	return opened, err
}

// ownStorage names the Iceberg properties that some settings stand for.
func ownStorage(s s3conf.Settings) (keys []string) {
	add := func(isSet bool, names ...string) {
		if isSet {
			keys = append(keys, names...)
		}
	}
	add(s.Endpoint != "", "s3.endpoint")
	add(s.Region != "", "s3.region", "client.region")
	add(s.PathStyle != nil, "s3.path-style-access")
	add(s.AccessKey != "" || s.Profile != "" || s.Role != "" || s.Anonymous, "s3.access-key-id", "s3.secret-access-key", "s3.session-token", "s3.session-token-expires-at-ms")
	return keys
}
