package columnar

import (
	"io"
	"math"

	"github.com/parquet-go/parquet-go"

	"github.com/ingestd/ingestd/internal/avrobin"
	"github.com/ingestd/ingestd/internal/memory"
	"github.com/ingestd/ingestd/internal/scalar"
	"github.com/ingestd/ingestd/record"
)

const (
	// pendingBytes of rows are split into values before those go to the column writers.
	pendingBytes = 64 << 10
	// pendingValues is a second limit, since one null byte makes a value for every leaf beneath it.
	pendingValues = 32 << 10
	// pagesBytes is shared by the open pages of all columns, and as much again by their dictionaries.
	pagesBytes = 4 << 20
	// textPagesMax is how many pages' worth of text a dictionary may take in before its size is checked.
	textPagesMax = 8
	// sortedBoundBytes of each page's bounds are kept for the sorted column. Keys often share a long start.
	sortedBoundBytes = 128
)

// Options shapes a file.
type Options struct {
	// RowGroupBytes of rows make a row group, which stays in memory, compressed, until it is written.
	RowGroupBytes int
	// Unique names the columns that get no dictionary.
	Unique map[string]bool
	// Sorted names a column of text in ascending order, which File.Search can then find rows by.
	Sorted string
}

// Writer writes rows as a Parquet file.
type Writer struct {
	file    *parquet.GenericWriter[any]
	options Options
	root    *shape
	pending []byte // the rows that values point into
	values  [][]cell
	count   int // of values
	// texts holds each leaf's bytes of text since its page was last closed for that reason.
	texts     []int
	pageBytes int
	grouped   int // bytes in the open row group
}

// A shape is a type with its place among the file's leaf columns.
type shape struct {
	kind         record.Kind
	size         int // of a decimal
	first, after int // its leaves
	repetition   int // the level at which the items of an array or a map repeat
	children     []*shape
}

func newShape(t *record.Type, first, repetition int) *shape {
	s := &shape{kind: t.Kind, size: scalar.DecimalSize(t.Precision), first: first, after: first + t.Leaves(), repetition: repetition + 1}
	for _, field := range t.Fields {
		s.children = append(s.children, newShape(field.Type, first, repetition))
		first += field.Type.Leaves()
	}
	if t.Elem != nil {
		s.children = []*shape{newShape(t.Elem, s.after-t.Elem.Leaves(), s.repetition)}
	}
	return s
}

// NewWriter starts a file. It makes many small writes.
func NewWriter(out io.Writer, schema *record.Schema, options Options) *Writer {
	root := newShape(schema.Struct(), 0, 0)
	pageBytes := min(max(memory.Buffer(pagesBytes)/max(root.after, 1), 8<<10), 256<<10)
	file := parquet.NewGenericWriter[any](out,
		parquet.NewSchema("row", groupNode(schema.Fields, options.Unique)),
		parquet.Compression(codec),
		parquet.DataPageVersion(1),
		// The page index has them. In a page's header, its least and greatest value would each stand twice, whole and uncompressed.
		parquet.DataPageStatistics(false),
		parquet.PageBufferSize(pageBytes),
		parquet.DictionaryMaxBytes(int64(pageBytes)),
		parquet.WriteBufferSize(0),
		parquet.ColumnIndexSizeLimit(func(path []string) int {
			if path[0] == options.Sorted {
				return sortedBoundBytes
			}
			return parquet.DefaultColumnIndexSizeLimit
		}),
		// Without it, Spark refuses dates and times before 1900 as ambiguous between two calendars.
		parquet.KeyValueMetadata("org.apache.spark.version", "3.5.0"),
	)
	return &Writer{file: file, options: options, root: root, values: make([][]cell, root.after), texts: make([]int, root.after), pageBytes: pageBytes}
}

// Write adds one row, given in two parts.
func (w *Writer) Write(head, tail []byte) error {
	start := len(w.pending)
	w.pending = append(append(w.pending, head...), tail...)
	r := avrobin.NewReader(w.pending[start:])
	for _, column := range w.root.children {
		w.split(column, &r, 0, 0)
	}
	if err := r.Finish(); err != nil || (len(w.pending) < pendingBytes && w.count < pendingValues) {
		return err
	}
	return w.flush()
}

// split reads one nullable value, and gives each leaf beneath it values with their Dremel levels.
func (w *Writer) split(s *shape, r *avrobin.Reader, repetition, definition int) {
	if !r.Present() {
		w.absent(s, repetition, definition)
		return
	}
	definition++
	switch s.kind {
	case record.Struct:
		for _, member := range s.children {
			w.split(member, r, repetition, definition)
		}
	case record.Array, record.Map:
		w.splitItems(s, r, repetition, definition)
	case record.Boolean:
		c := w.add(s.first, repetition, definition)
		if c.setNumber(parquet.Boolean, 0); r.Bool() {
			c.number = 1
		}
	case record.Int, record.Date:
		w.add(s.first, repetition, definition).setNumber(parquet.Int32, uint64(int32(r.Long())))
	case record.Long, record.Timestamp:
		w.add(s.first, repetition, definition).setNumber(parquet.Int64, uint64(r.Long()))
	case record.Float:
		w.add(s.first, repetition, definition).setNumber(parquet.Float, uint64(math.Float32bits(r.Float())))
	case record.Double:
		w.add(s.first, repetition, definition).setNumber(parquet.Double, math.Float64bits(r.Double()))
	case record.Decimal:
		w.add(s.first, repetition, definition).setBytes(parquet.FixedLenByteArray, r.Fixed(s.size))
	default:
		text := r.Bytes()
		w.add(s.first, repetition, definition).setBytes(parquet.ByteArray, text)
		w.texts[s.first] += len(text)
	}
}

func (w *Writer) splitItems(s *shape, r *avrobin.Reader, repetition, definition int) {
	empty := true
	for range r.Items {
		if s.kind == record.Map {
			w.add(s.first, repetition, definition+1).setBytes(parquet.ByteArray, r.Bytes())
		}
		w.split(s.children[0], r, repetition, definition+1)
		repetition, empty = s.repetition, false
	}
	if empty {
		w.absent(s, repetition, definition)
	}
}

func (w *Writer) absent(s *shape, repetition, definition int) {
	for leaf := s.first; leaf < s.after; leaf++ {
		w.add(leaf, repetition, definition)
	}
}

func (w *Writer) flush() error {
	for leaf, column := range w.file.ColumnWriters() {
		if _, err := column.WriteRowValues(valuesOf(w.values[leaf])); err != nil {
			return err
		}
		w.values[leaf] = w.values[leaf][:0]
		// parquet-go looks at a dictionary's size only when a page is full, and that holds four bytes of even the longest text.
		if w.texts[leaf] > textPagesMax*w.pageBytes {
			if err := column.Flush(); err != nil {
				return err
			}
			w.texts[leaf] = 0
		}
	}
	w.grouped, w.pending, w.count = w.grouped+len(w.pending), w.pending[:0], 0
	if w.grouped < w.options.RowGroupBytes {
		return nil
	}
	w.grouped = 0
	return w.file.Flush()
}

// EndRows writes all pages, which leaves only the page index and the footer.
func (w *Writer) EndRows() error {
	if len(w.pending) > 0 {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return w.file.Flush()
}

// Note puts a value in the footer, for File.Note.
func (w *Writer) Note(key, value string) { w.file.SetKeyValueMetadata(key, value) }

// Close writes the rest, and the footer.
func (w *Writer) Close() error {
	if err := w.EndRows(); err != nil {
		return err
	}
	return w.file.Close()
}
