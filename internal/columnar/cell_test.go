package columnar

import (
	"math"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestACellIsAParquetValue(t *testing.T) {
	text, negative := []byte("text"), int64(-7)
	for want, set := range map[parquet.Value]func(*cell){
		parquet.NullValue():                  func(*cell) {},
		parquet.BooleanValue(true):           func(c *cell) { c.setNumber(parquet.Boolean, 1) },
		parquet.Int32Value(-7):               func(c *cell) { c.setNumber(parquet.Int32, uint64(negative)) },
		parquet.Int64Value(-7):               func(c *cell) { c.setNumber(parquet.Int64, uint64(negative)) },
		parquet.FloatValue(-1.5):             func(c *cell) { c.setNumber(parquet.Float, uint64(math.Float32bits(-1.5))) },
		parquet.DoubleValue(-1.5):            func(c *cell) { c.setNumber(parquet.Double, math.Float64bits(-1.5)) },
		parquet.ByteArrayValue(text):         func(c *cell) { c.setBytes(parquet.ByteArray, text) },
		parquet.FixedLenByteArrayValue(text): func(c *cell) { c.setBytes(parquet.FixedLenByteArray, text) },
	} {
		w := &Writer{values: make([][]cell, 301)}
		set(w.add(300, 2, 5))
		if got := valuesOf(w.values[300])[0]; got != want.Level(2, 5, 300) {
			t.Errorf("got %#v; want %#v", got, want)
		}
	}
}
