// Package query runs SQL over tables, on an embedded DuckDB. That needs cgo; without it, every call says so.
//
// DuckDB opens no file but its own spill. Rows reach it through a table function that reads as `read` does, so the
// merge, the checksums and the stores are the same for both.
package query

import (
	"context"

	"github.com/ingestd/ingestd/reader"
)

// Table is a table that a query may name. It is opened only if the query does.
type Table struct {
	Name string
	Open func(context.Context) (*reader.Snapshot, error)
}
