package columnar

import (
	"reflect"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// briefBounds is a type of text or bytes whose pages' bounds are cut short as they come. parquet-go cuts them too, but
// holds the whole values until the file ends, and where a page has one value that is twice the column.
type briefBounds struct{ parquet.Type }

func (t briefBounds) NewColumnIndexer(limit int) parquet.ColumnIndexer {
	return briefIndexer{t.Type.NewColumnIndexer(limit), limit}
}

func (t briefBounds) NewDictionary(column, count int, values encoding.Values) parquet.Dictionary {
	return briefDictionary{t.Type.NewDictionary(column, count, values)}
}

type briefDictionary struct{ parquet.Dictionary }

// Type must be parquet-go's own, or a column that outgrows its dictionary is written wrong. So the type inside is wrapped.
func (d briefDictionary) Type() parquet.Type {
	indexed := d.Dictionary.Type()
	inner := reflect.ValueOf(indexed).Elem().FieldByName("Type")
	inner.Set(reflect.ValueOf(briefBounds{inner.Interface().(parquet.Type)}))
	return indexed
}

type briefIndexer struct {
	parquet.ColumnIndexer
	limit int
}

// IndexPage leaves one byte too many, so that the upper bound is still rounded up.
func (i briefIndexer) IndexPage(values, nulls int64, least, greatest parquet.Value) {
	cut := func(v parquet.Value) parquet.Value {
		if text := v.ByteArray(); len(text) > i.limit {
			return parquet.ByteArrayValue(text[:i.limit+1])
		}
		return v
	}
	i.ColumnIndexer.IndexPage(values, nulls, cut(least), cut(greatest))
}
