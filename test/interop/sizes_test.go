//go:build integration

package interop

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ingestd/ingestd/test/internal/harness"
)

func sizes() map[string]scenario { return map[string]scenario{"large-files": largeFiles} }

func largeFiles(b *table) {
	const count = 40_000
	b.with("--key", "id", "--order-by", "version", "--column", "price=decimal(20,2)", "--column", "labels=map<string>")
	rows := func(version, step int) (messages []string) {
		for i := 0; i < count; i += step {
			message := fmt.Sprintf(`{"id":%d,"version":%d,"note":"%s %d","kind":"kind-%d"`, i, version, strings.Repeat("v", 40+version), i, i%5)
			message += fmt.Sprintf(`,"token":"%x"`, sha256.Sum224([]byte(message))) // most of its pages get Huffman codes alone
			if i%7 != 1 {
				message += fmt.Sprintf(`,"on":%t,"price":%d.25,"tags":["tag-%d",null],"labels":{"key-%d":"%d"}`, i%3 == 0, i, i, i, version)
			}
			messages = append(messages, message+"}")
		}
		return messages
	}
	b.write(rows(1, 1)...)
	b.write(rows(2, 2)...)
	requireDictionaryOverflow(b, largestFile(b, "*.parquet"), "note")
	if blocks := bytes.Count(largestFile(b, ".*.log.*"), []byte("#HUDI#")); blocks < 2 {
		b.T.Fatalf("the log has %d block; it needs more rows", blocks)
	}
	b.stage("logs", count).readOptimized()
	b.compact()
	b.stage("compacted", count)
}

func largestFile(b *table, pattern string) (largest []byte) {
	paths, err := filepath.Glob(filepath.Join(b.location, pattern))
	harness.Must(b.T, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if harness.Must(b.T, err); len(content) > len(largest) {
			largest = content
		}
	}
	return largest
}

func requireDictionaryOverflow(b *table, content []byte, column string) {
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	harness.Must(b.T, err)
	leaf, _ := file.Schema().Lookup(column)
	pages := map[format.Encoding]int32{}
	for _, stats := range file.Metadata().RowGroups[0].Columns[leaf.ColumnIndex].MetaData.EncodingStats {
		if stats.PageType == format.DataPage {
			pages[stats.Encoding] += stats.Count
		}
	}
	if pages[format.RLEDictionary] == 0 || pages[format.Plain] < 2 {
		b.T.Fatalf("%s has the pages %v; it needs more rows to outgrow its dictionary", column, pages)
	}
}
