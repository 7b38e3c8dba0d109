package columnar

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/huff0"
	"github.com/klauspost/compress/zstd"

	"github.com/ingestd/ingestd/internal/avrobin"
	"github.com/ingestd/ingestd/record"
)

func TestAnUnsearchedFrameIsZstd(t *testing.T) {
	t.Parallel()
	decoder, huffman := must(zstd.NewReader(nil)), &huff0.Scratch{Reuse: huff0.ReusePolicyNone}
	defer decoder.Close()
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{1, 7, 12, 40, 1000, literalsBytesMax, literalsBytesMax + 1, 2*literalsBytesMax + 30} {
		for _, symbols := range []int{1, 2, 16, 250, 256} {
			content := make([]byte, size)
			for i := range content {
				content[i] = byte(random.IntN(symbols))
			}
			frame := appendUnsearched(nil, content, huffman)
			if back, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(back, content) {
				t.Errorf("%d bytes of %d symbols came back as %d: %v", size, symbols, len(back), err)
			}
		}
	}
}

func TestAFileOfOnlyRandomKeysGrowsByLessThanOneInTwenty(t *testing.T) {
	t.Parallel()
	random, keys := rand.New(rand.NewPCG(1, 0)), make([]string, 60_000)
	for i := range keys {
		keys[i] = fmt.Sprintf("%08x-%04x-4%03x-%016x", random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.Uint64())
	}
	slices.Sort(keys)
	text := &record.Type{Kind: record.String}
	schema := &record.Schema{Fields: []record.Field{{Name: "key", Type: text}, {Name: "id", Type: text}}}
	size := func(sorted string) int {
		var out bytes.Buffer
		w := NewWriter(&out, schema, Options{RowGroupBytes: 64 << 20, Unique: map[string]bool{"key": true, "id": true}, Sorted: sorted})
		w.pageBytes = pendingBytes / 2
		for _, key := range keys {
			value := avrobin.AppendBytes([]byte{avrobin.Present}, key)
			check(w.Write(value, value))
		}
		check(w.EndRows())
		return out.Len()
	}
	if quick, searched := size("key"), size(""); quick <= searched || quick > searched+searched/20 {
		t.Errorf("the pages take %d bytes, and %d if all are searched", quick, searched)
	}
}
