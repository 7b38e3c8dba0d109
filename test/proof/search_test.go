package proof

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro/ocf"
)

// filesWith returns the files of the table and of the state folder that hold a value, in their name or in any
// layer of their content. It uses none of ingestd's readers, and so sees what no commit names too.
func (p *process) filesWith(value string) (found []string) {
	for _, name := range p.store.Names() {
		content, err := p.store.Read(p.t.Context(), name)
		if must(p.t, err); holds(p.t, []byte(name), value) || holds(p.t, content, value) {
			found = append(found, name)
		}
	}
	must(p.t, filepath.WalkDir(p.stateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if holds(p.t, content, value) {
			found = append(found, path)
		}
		return err
	}))
	return found
}

var (
	guideText    = regexp.MustCompile(`"guide":"([^"]*)"`)
	unzstd, _    = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	zstdMagic    = []byte("\x28\xb5\x2f\xfd")
	parquetMagic = []byte("PAR1")
	avroMagic    = []byte("Obj\x01")
)

// holds looks at the bytes as they are, which covers JSON, logs and Parquet's footers, and then at what they decode to.
func holds(t *testing.T, content []byte, value string) bool {
	found := bytes.Contains(content, []byte(value))
	inner := func(part []byte) { found = found || holds(t, part, value) }
	switch {
	case bytes.HasPrefix(content, zstdMagic):
		eachMember(t, content, inner)
	case bytes.HasPrefix(content, parquetMagic):
		eachValue(t, content, inner)
	case bytes.HasPrefix(content, avroMagic):
		eachRecord(t, content, inner)
	default:
		for _, match := range guideText.FindAllSubmatch(content, -1) {
			guide, err := base64.RawStdEncoding.DecodeString(string(match[1]))
			must(t, err)
			inner(guide)
		}
	}
	return found
}

func eachMember(t *testing.T, pack []byte, visit func([]byte)) {
	plain, err := unzstd.DecodeAll(pack, nil)
	must(t, err)
	for members := tar.NewReader(bytes.NewReader(plain)); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		member, err := io.ReadAll(members)
		must(t, err)
		visit([]byte(header.Name))
		visit(member)
	}
}

// eachValue visits dictionaries too, which could have a value that no row has.
func eachValue(t *testing.T, content []byte, visit func([]byte)) {
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	must(t, err)
	all := func(page parquet.Page) {
		values := make([]parquet.Value, page.NumValues())
		if n, err := page.Values().ReadValues(values); n < len(values) {
			t.Fatalf("a page gave %d of %d values: %v", n, len(values), err)
		}
		for _, value := range values {
			visit(value.Bytes())
		}
	}
	for _, group := range file.RowGroups() {
		for _, chunk := range group.ColumnChunks() {
			pages := chunk.Pages()
			for page, err := pages.ReadPage(); !errors.Is(err, io.EOF); page, err = pages.ReadPage() {
				must(t, err)
				if all(page); page.Dictionary() != nil {
					all(page.Dictionary().Page())
				}
				parquet.Release(page)
			}
			must(t, pages.Close())
		}
	}
}

func eachRecord(t *testing.T, container []byte, visit func([]byte)) {
	records, err := ocf.NewReader(bytes.NewReader(container))
	must(t, err)
	defer records.Close()
	for {
		var record any
		if err := records.Decode(&record); errors.Is(err, io.EOF) {
			return
		} else if must(t, err); record != nil {
			visit(fmt.Appendf(nil, "%s", record))
		}
	}
}
