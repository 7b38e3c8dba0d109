// Package avrobin reads and appends Avro's binary primitives without allocating.
// Schemas and container files are twmb/avro's job; this is the part that runs per value.
package avrobin

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Null and Present are the encoded branches of the union ["null", T], which wraps every value that
// ingestd writes. End closes an array or a map.
const (
	Null    byte = 0
	Present byte = 2
	End     byte = 0
)

// ErrMalformed means that bytes do not follow their schema.
var ErrMalformed = errors.New("malformed Avro record")

func AppendLong(dst []byte, v int64) []byte { return binary.AppendVarint(dst, v) }

// InsertLong puts a count in front of the items that were appended from a position on.
func InsertLong(dst []byte, at int, v int64) []byte {
	var encoded [binary.MaxVarintLen64]byte
	return slices.Insert(dst, at, AppendLong(encoded[:0], v)...)
}

func AppendFloat(dst []byte, v float32) []byte {
	return binary.LittleEndian.AppendUint32(dst, math.Float32bits(v))
}

func AppendDouble(dst []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
}

func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendBytes appends a string or bytes value.
func AppendBytes[T string | []byte](dst []byte, v T) []byte {
	return append(AppendLong(dst, int64(len(v))), v...)
}

// Reader consumes values from a buffer. After the first fault it returns zeros, so callers call Finish
// once, at the end.
type Reader struct {
	buf    []byte
	pos    int
	failed bool
}

func NewReader(buf []byte) Reader { return Reader{buf: buf} }

// Rest returns the bytes not yet read.
func (r *Reader) Rest() []byte { return r.buf[r.pos:] }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.pos, r.failed = len(r.buf), true }

func (r *Reader) Failed() bool { return r.failed }

// Finish reports a fault, or bytes left over.
func (r *Reader) Finish() error {
	if r.failed || r.pos != len(r.buf) {
		return ErrMalformed
	}
	return nil
}

func (r *Reader) Long() int64 {
	if r.pos < len(r.buf) && r.buf[r.pos] < 0x80 { // most lengths take one byte
		b := int64(r.buf[r.pos])
		r.pos++
		return b>>1 ^ -(b & 1)
	}
	v, n := Long(r.buf[r.pos:])
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.pos += n
	return v
}

// Present reads the branch of a ["null", T] union.
func (r *Reader) Present() bool {
	if r.pos >= len(r.buf) || r.buf[r.pos]&^Present != 0 {
		r.Fail()
		return false
	}
	r.pos++
	return r.buf[r.pos-1] == Present
}

// Fixed returns the next n bytes, or nil if there are fewer.
func (r *Reader) Fixed(n int) []byte {
	if n < 0 || n > len(r.buf)-r.pos {
		r.Fail()
		return nil
	}
	r.pos += n
	return r.buf[r.pos-n : r.pos]
}

func (r *Reader) Bytes() []byte { return r.Fixed(int(r.Long())) }

// NullableBytes reads a ["null", "string"] or ["null", "bytes"] union, and returns nil for null.
func (r *Reader) NullableBytes() []byte {
	if rest := r.buf[r.pos:]; len(rest) >= 2 && rest[0] == Present && rest[1]&0x81 == 0 { // a length that takes one byte
		if end := 2 + int(rest[1]>>1); end <= len(rest) {
			r.pos += end
			return rest[2:end]
		}
	}
	if r.Present() {
		return r.Bytes()
	}
	return nil
}

func (r *Reader) Bool() bool {
	b := r.Fixed(1)
	return len(b) == 1 && b[0] != 0
}

func (r *Reader) Float() float32 {
	if b := r.Fixed(4); len(b) == 4 {
		return math.Float32frombits(binary.LittleEndian.Uint32(b))
	}
	return 0
}

func (r *Reader) Double() float64 {
	if b := r.Fixed(8); len(b) == 8 {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// Block returns the item count of an array's or a map's next block; 0 ends it. A count above the bytes
// that remain is a fault, so a forged one cannot make a caller spin or allocate.
func (r *Reader) Block() int {
	count := r.Long()
	if count < 0 {
		count = -count
		r.Long() // the block's size in bytes
	}
	if count < 0 || count > int64(len(r.buf)-r.pos) {
		r.Fail()
		return 0
	}
	return int(count)
}

// Items yields 0, 1, 2... once for each item of an array or a map, which the caller must read.
func (r *Reader) Items(yield func(int) bool) {
	index := 0
	for count := r.Block(); count > 0; count = r.Block() {
		for range count {
			if r.failed || !yield(index) {
				return
			}
			index++
		}
	}
}
