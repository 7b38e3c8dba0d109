package columnar

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// lengthBytes go in front of each text in Parquet's PLAIN encoding.
const lengthBytes = 4

// A column gathers one leaf's open page, and the finished pages of the open row group.
type column struct {
	// values are in the PLAIN encoding, but for booleans, which take a byte each.
	values []byte
	count  int // of the page's values, with nulls
	// definitions end with the last null: every value after it has the greatest level.
	definitions, repetitions     []byte
	definitionMax, repetitionMax byte

	// While a column is indexed, its values move to indexes into the dictionary every so often.
	indexed    bool
	indexes    []int32
	dictionary *dictionary // nil if the column never has one

	trial trial
	chunk chunk
}

func newColumns(schema *parquet.Schema, sorted string) []column {
	columns := make([]column, len(schema.Columns()))
	for i, path := range schema.Columns() {
		leaf, _ := schema.Lookup(path...)
		c := &columns[i]
		c.definitionMax, c.repetitionMax = byte(leaf.MaxDefinitionLevel), byte(leaf.MaxRepetitionLevel)
		if c.indexed = leaf.Node.Encoding() == &parquet.RLEDictionary; c.indexed {
			c.dictionary = &dictionary{}
		}
		c.chunk = newChunk(leaf.Node.Type(), path, path[0] == sorted)
	}
	return columns
}

func (c *column) addText(text []byte) {
	c.values = binary.LittleEndian.AppendUint32(c.values, uint32(len(text)))
	c.values = append(c.values, text...)
}

// firstText returns the first of some texts in the PLAIN encoding, with its length in front.
func firstText(values []byte) []byte { return values[:lengthBytes+binary.LittleEndian.Uint32(values)] }

func (c *column) addLevels(repetition, definition byte) {
	if c.repetitionMax > 0 {
		c.repetitions = append(c.repetitions, repetition)
	}
	if definition < c.definitionMax {
		c.fillDefinitions()
		c.definitions = append(c.definitions, definition)
	}
	c.count++
}

func (c *column) fillDefinitions() {
	filled := len(c.definitions)
	c.definitions = slices.Grow(c.definitions, c.count-filled)[:c.count]
	rest := c.definitions[filled:]
	for i := range rest {
		rest[i] = c.definitionMax
	}
}

func (c *column) index() {
	if c.indexed {
		c.indexes = c.dictionary.appendIndexes(c.indexes, c.values)
		c.chunk.textBytes += int64(len(c.values))
		c.values = c.values[:0]
	}
}

// size is the memory that the open page takes, or will once it has all its levels.
func (c *column) size() int { return len(c.values) + 4*len(c.indexes) + c.count + len(c.repetitions) }

func (c *column) clearPage() {
	c.values, c.indexes, c.definitions, c.repetitions, c.count = c.values[:0], c.indexes[:0], c.definitions[:0], c.repetitions[:0], 0
}
