package daemon

import (
	"github.com/catfs/catfs/catalog"
	"github.com/catfs/catfs/catalog/jdbc"
	"github.com/catfs/catfs/internal/database"
)

func (e *entry) openJDBC() (catalog.Catalog, error) {
	source, err := database.Parse(database.Config{
		URL: e.JDBC.URL, User: e.JDBC.User, Password: e.JDBC.Password, Properties: e.JDBC.Properties,
		ReadOnly: e.daemon.options.ReadOnly || !e.JDBC.Writable,
	})
	if err != nil {
		return nil, err
	}
	db := source.Open(e.server(source.Name))
	e.onClose(func() { _ = db.Close() })
	return jdbc.New(db, e.JDBC.Writable), nil
}
