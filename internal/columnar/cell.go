package columnar

import (
	"unsafe"

	"github.com/parquet-go/parquet-go"
)

// A cell is laid out as a parquet.Value, so that it can be filled in place. One that is built by parquet-go's functions
// and then copied makes the processor wait for its small fields, and that took a third of a file's time.
// TestACellIsAParquetValue holds the two together.
type cell struct {
	bytes                  *byte
	number                 uint64 // or the length of the bytes
	kind                   int8   // inverted, so that zero is null
	definition, repetition byte
	leaf                   uint16 // inverted too
}

var _ = [1]struct{}{}[unsafe.Sizeof(cell{})-unsafe.Sizeof(parquet.Value{})]

func (c *cell) setNumber(kind parquet.Kind, bits uint64) { c.kind, c.number = ^int8(kind), bits }

func (c *cell) setBytes(kind parquet.Kind, bytes []byte) {
	c.kind, c.bytes, c.number = ^int8(kind), unsafe.SliceData(bytes), uint64(len(bytes))
}

func valuesOf(cells []cell) []parquet.Value {
	return unsafe.Slice((*parquet.Value)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells))
}

// add appends a null to a leaf, which the caller may then give a value.
func (w *Writer) add(leaf, repetition, definition int) *cell {
	w.count++
	w.values[leaf] = append(w.values[leaf], cell{})
	c := &w.values[leaf][len(w.values[leaf])-1]
	c.definition, c.repetition, c.leaf = byte(definition), byte(repetition), ^uint16(leaf)
	return c
}
