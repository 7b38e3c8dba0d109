//go:build cgo

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/ingestd/ingestd/test/internal/harness"
)

// One test for each requirement in docs/lakehouse.md.

const pumps = "id,site,ts,temp\n1,north,10,20.5\n2,north,10,21.5\n3,south,10,30.5\n"

// newLake has the pumps in its table.
func newLake(t *testing.T) *pipeline {
	t.Parallel()
	p := newPipeline(t, harness.FakeKafka(t))
	p.Run("load", "table", p.Write("pumps.csv", pumps), "--key", "id", "--order-by", "ts", "--partition-by", "site")
	return p
}

func (p *pipeline) ask(query string, tables ...string) []harness.Row {
	p.T.Helper()
	args := []string{"sql", query, "--table", "t=table"}
	for _, table := range tables {
		args = append(args, "--table", table)
	}
	return p.Rows(args...)
}

func TestLakehouseHasOneStorageTypeAndDataFormat(t *testing.T) {
	p := newLake(t)
	p.Run("load", "table", p.Write("more.jsonl", `{"id":4,"site":"south","ts":10,"temp":1.5}`))
	p.ingest("", `{"id":5,"site":"west","ts":10,"temp":2.5}`, `not JSON`)
	p.Run("compact", "table")
	own := regexp.MustCompile(`^(\.hoodie/.*|site=\w+/(\.hoodie_partition_metadata|.*\.parquet|\..*\.log\..*))$`)
	harness.Must(t, fs.WalkDir(os.DirFS(p.Path("table")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !own.MatchString(name) {
			t.Errorf("%s is not a file of a Hudi table", name)
		}
		return err
	}))
	// The folder alone is the table, with its past, its rejects and its offsets.
	other := harness.NewUser(t)
	harness.Must(t, os.CopyFS(other.Path("table"), os.DirFS(p.Path("table"))))
	for _, command := range [][]string{{"read"}, {"read", "--as-of", "~2"}, {"rejects"}, {"offsets"}} {
		want := p.Run(append(command, "table")...).Stdout
		equal(t, "the copy's "+command[0], other.Run(append(command, "table")...).Stdout, want)
		equal(t, "that is empty", want == "", false)
	}
}

func TestLakehouseCreatesReadsUpdatesAndDeletesAllTypesOfData(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	u.Run("load", "t", u.Write("rows.jsonl", `{"id":1,"n":1,"tags":["a"],"doc":{"any":[1,"x"]},"photo":"AAEC"}
{"id":2,"n":2,"tags":[],"doc":7,"photo":"/w=="}`), "--key", "id", "--column", "doc=json", "--column", "photo=bytes")
	equal(t, "the row", cells(u.Rows("get", "t", "1"), "n", "tags", "photo"), "1:[a]:AAEC")
	u.Run("update", "t", "--where", "id = 1", "--yes", "--set", "n = n + 10", "--set", "tags = list_append(tags, 'b')",
		"--set", `doc = '{"new":true}'`, "--set", `photo = photo || '\xFF'::BLOB`)
	u.Run("delete", "t", "--where", "octet_length(photo) = 1", "--yes")
	equal(t, "the table", cells(u.Rows("read", "t"), "id", "n", "tags", "photo"), "1:11:[a b]:AAEC/w==")
	contains(t, u.Run("read", "t").Stdout, "new")
	u.Run("drop", "t", "--yes")
	contains(t, u.Try("read", "t").Stderr, "there is no table")
}

func TestLakehouseHasRelationalDataCollections(t *testing.T) {
	p := newLake(t)
	p.Run("load", "sites", p.Write("sites.csv", "site,crew\nnorth,4\nsouth,2\n"), "--key", "site")
	equal(t, "the columns", cells(p.ask("DESCRIBE t"), "column_name", "column_type"), "id:BIGINT site:VARCHAR temp:DOUBLE ts:BIGINT")
	equal(t, "the join", cells(p.ask("SELECT id, crew FROM t JOIN s USING (site)", "s=sites"), "id", "crew"), "1:4 2:4 3:2")
}

func TestLakehouseHasAQueryLanguage(t *testing.T) {
	p := newLake(t)
	p.Run("update", "table", "--set", "temp = 22.5", "--where", "id = 2", "--yes")
	equal(t, "the means", cells(p.ask("SELECT site, avg(temp) AS mean FROM t GROUP BY site"), "site", "mean"), "north:21.5 south:30.5")
	equal(t, "the change", cells(p.ask("SELECT id, t.temp - old.temp AS rise FROM t JOIN old USING (id) WHERE t.temp <> old.temp", "old=table@~1"), "id", "rise"), "2:1")
}

func TestLakehouseGuaranteesConsistency(t *testing.T) {
	p := newLake(t)
	before := p.Run("read", "table").Stdout
	for want, args := range map[string][]string{
		"line 3":  {"load", "table", p.Write("type.csv", "id,site,ts,temp\n8,north,10,1.5\n9,north,10,hot\n")},
		"the key": {"load", "table", p.Write("key.csv", "id,site,ts,temp\n,north,10,1.5\n")},
		"temp":    {"load", "table", p.Write("cold.csv", "id,site,ts,temp\n8,north,10,-300.5\n"), "-X", "columns.temp.check=temp > -274"},
		"ts":      {"update", "table", "--set", "ts = 10.5", "--where", "true", "--yes"},
	} {
		result := p.Try(args...)
		equal(t, "a refusal of "+want, result.Code != 0, true)
		contains(t, result.Stderr, want)
	}
	equal(t, "the table", p.Run("read", "table").Stdout, before)
	p.Run("load", "table", p.Write("twice.csv", "id,site,ts,temp\n1,south,11,5.5\n1,west,9,6.5\n"))
	equal(t, "the rows of one key", cells(p.ask("FROM t WHERE id = 1"), "site", "temp"), "south:5.5")
}

// Transfers between partitions run side by side. No version may show half of one, and none may be lost.
func TestLakehouseIsolatesAndCommitsAtomically(t *testing.T) {
	p := newLake(t)
	var transfers []*harness.Process
	for range 4 {
		transfers = append(transfers, p.Start("update", "table", "--set", "temp = temp + CASE id WHEN 1 THEN 1 ELSE -1 END", "--where", "id <> 2", "--yes"))
	}
	for _, transfer := range transfers {
		equal(t, "the sum meanwhile", cells(p.ask("SELECT sum(temp) AS sum FROM t"), "sum"), "72.5")
		equal(t, "the exit code", transfer.Wait().Code, 0)
	}
	for ago := range len(transfers) + 1 {
		equal(t, "a version", cells(p.Rows("read", "table", "--as-of", fmt.Sprint("~", ago)), "id", "temp"), fmt.Sprintf("1:%d.5 2:21.5 3:%d.5", 24-ago, 26+ago))
	}
}

// TestEnginesAgree in test/interop has Spark and hudi-rs read such a table, logs and all.
func TestLakehouseAllowsDirectReadAccess(t *testing.T) {
	p := newLake(t)
	names, err := filepath.Glob(p.Path("table", "*", "*.parquet"))
	harness.Must(t, err)
	var rows []harness.Row
	for _, name := range names {
		read, err := parquet.ReadFile[struct {
			ID   int64   `parquet:"id,optional"`
			Temp float64 `parquet:"temp,optional"`
		}](name)
		harness.Must(t, err)
		for _, row := range read {
			rows = append(rows, harness.Row{"id": row.ID, "temp": row.Temp})
		}
	}
	equal(t, "the Parquet files", cells(rows, "id", "temp"), "1:20.5 2:21.5 3:30.5")
	properties, err := os.ReadFile(p.Path("table", ".hoodie", "hoodie.properties"))
	harness.Must(t, err)
	contains(t, strings.ReplaceAll(string(properties), " ", ""), "hoodie.table.type=MERGE_ON_READ", "recordkey.fields=id")
}

func TestLakehouseUnifiesBatchAndStream(t *testing.T) {
	p := newLake(t)
	since := p.Rows("history", "table")[1]["commit"].(string)
	p.ingest("", `{"id":1,"site":"north","ts":12,"temp":1.5}`, `{"id":2,"site":"north","ts":9,"temp":2.5}`)
	p.Run("load", "table", p.Write("late.csv", "id,site,ts,temp\n1,north,11,3.5\n4,west,11,4.5\n"))
	p.Run("delete", "table", "--where", "id = 3", "--yes")
	equal(t, "the table", cells(p.ask("FROM t"), "id", "temp"), "1:1.5 2:21.5 4:4.5")
	equal(t, "its changes", cells(p.Rows("pull", "table", "--since", since), "id", "_op"), "1:upsert 3:delete 4:upsert")
	p.Run("run", "copy", "--from-table", "table", "--drain")
	equal(t, "a table that follows it", cells(p.Rows("read", "copy"), "id", "temp"), "1:1.5 2:21.5 4:4.5")
}
