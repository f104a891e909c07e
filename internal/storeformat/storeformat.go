// Package storeformat numbers the format of .catfs, apart from the ledger so that `catfs version` need not start SQLite.
package storeformat

// Current covers all of .catfs. It is the database's user_version.
const Current = 1
