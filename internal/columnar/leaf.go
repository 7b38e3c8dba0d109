package columnar

import (
	"bytes"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

var (
	errShortColumn = errors.New("a column ends before its row group does")
	errLongColumn  = errors.New("a column has more values than its row group has rows")
)

const int96Bytes = 12

// A leaf is a cursor on one column of the current row group. It reads each page's own arrays, since a
// parquet.Value for every cell would cost more than the rest of a scan. It panics with a readError.
type leaf struct {
	column int
	level  int // the definition level of a value that is not null
	// slots, unless nil, limits how many of a reader's leaves are decoding their next page meanwhile.
	slots chan struct{}
	ahead chan decoded
	pages parquet.Pages
	page  parquet.Page

	definitions, repetitions []byte // empty if the column has no such levels
	at, count                int    // in the levels
	taken                    int    // of the values, which leave out nulls
	dense                    int    // count, if the page has no nulls, and otherwise 0
	indexed                  bool
	indexes                  []int32 // into the values, which are then a dictionary's

	ints    []int32
	longs   []int64
	floats  []float32
	doubles []float64
	bytes   []byte // a bit for each boolean
	offsets []uint32
	size    int // of a fixed-length value
}

type decoded struct {
	page parquet.Page
	err  error
}

// A readError unwinds the assembly of a row, which would otherwise test for one after every value.
type readError struct{ error }

func (l *leaf) decode() (d decoded) {
	defer recoverAsError(&d.err)
	d.page, d.err = l.pages.ReadPage()
	return d
}

func (l *leaf) nextPage() decoded {
	var d decoded
	if l.ahead == nil {
		d = l.decode()
	} else {
		d, l.ahead = <-l.ahead, nil
	}
	if l.slots != nil && d.err == nil {
		ahead := make(chan decoded, 1)
		l.ahead = ahead
		go func() {
			l.slots <- struct{}{}
			d := l.decode()
			<-l.slots
			ahead <- d
		}()
	}
	return d
}

// more reports whether the column has another value.
func (l *leaf) more() bool {
	for l.at == l.count {
		d := l.nextPage()
		if errors.Is(d.err, io.EOF) {
			return false
		}
		check(d.err)
		l.load(d.page)
	}
	return true
}

func (l *leaf) load(page parquet.Page) {
	parquet.Release(l.page)
	l.page, l.definitions, l.repetitions = page, page.DefinitionLevels(), page.RepetitionLevels()
	l.at, l.count, l.taken = 0, int(page.NumValues()), 0
	if l.dense = 0; bytes.Count(l.definitions, []byte{byte(l.level)}) == len(l.definitions) {
		l.dense = l.count
	}
	values := page.Data()
	if l.indexed = page.Dictionary() != nil; l.indexed {
		l.indexes, values = values.Int32(), page.Dictionary().Page().Data()
	}
	switch values.Kind() {
	case encoding.Boolean:
		l.bytes = values.Boolean()
	case encoding.Int32:
		l.ints = values.Int32()
	case encoding.Int64:
		l.longs = values.Int64()
	case encoding.Int96:
		l.bytes, _ = values.Data()
		l.size = int96Bytes
	case encoding.Float:
		l.floats = values.Float()
	case encoding.Double:
		l.doubles = values.Double()
	case encoding.ByteArray:
		l.bytes, l.offsets = values.ByteArray()
	case encoding.FixedLenByteArray:
		l.bytes, l.size = values.FixedLenByteArray()
	}
}

func (l *leaf) refill() {
	if !l.more() {
		panic(readError{errShortColumn})
	}
}

// definition returns the definition level of the current value, which must exist.
func (l *leaf) definition() int {
	if l.at == l.count {
		l.refill()
	}
	if l.at < len(l.definitions) {
		return int(l.definitions[l.at])
	}
	return 0
}

// repeats reports whether there is a current value, and it continues a list of that level or a deeper one.
func (l *leaf) repeats(level int) bool {
	return len(l.repetitions) > 0 && l.more() && int(l.repetitions[l.at]) >= level
}

// take passes the current value, and returns its place in the arrays, or -1 for null.
func (l *leaf) take() int {
	if l.at < l.dense || l.definition() >= l.level {
		return l.takeValue()
	}
	l.at++
	return -1
}

// takeValue is take for a value that is known not to be null.
func (l *leaf) takeValue() int {
	l.at++
	if l.taken++; l.indexed {
		return int(l.indexes[l.taken-1])
	}
	return l.taken - 1
}

func (l *leaf) binary(at int) []byte {
	if l.size > 0 {
		return l.bytes[at*l.size:][:l.size]
	}
	return l.bytes[l.offsets[at]:l.offsets[at+1]]
}

func (l *leaf) whole(at int) int64 {
	if l.ints != nil {
		return int64(l.ints[at])
	}
	return l.longs[at]
}

func (l *leaf) skipRows(rows int64) {
	for range rows {
		for l.take(); l.repeats(1); {
			l.take()
		}
	}
}

// close gives back the buffers of the current row group.
func (l *leaf) close() {
	if l.ahead != nil {
		parquet.Release((<-l.ahead).page)
	}
	if parquet.Release(l.page); l.pages != nil {
		_ = l.pages.Close() // it only releases buffers
	}
	*l = leaf{column: l.column, level: l.level, slots: l.slots}
}
