//go:build integration

package interop

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ingestd/ingestd/test/internal/engines"
	"github.com/ingestd/ingestd/test/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// A scenario writes one table, and says along the way what the engines must read.
type scenario func(*table)

// TestEnginesAgree writes all tables first, so that each engine starts once. To run a part:
//
//	go test -tags integration ./test/interop -run 'EnginesAgree/(growth.*|hudi-rs)$'
func TestEnginesAgree(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, family := range []map[string]scenario{lifeCycles(), columnTypes(), orderings(), partitionings(), growths(), sizes(), filters(), upkeeps(), alterations(), jobs()} {
		maps.Copy(scenarios, family)
	}
	kafka, folder := harness.FakeKafka(t), t.TempDir()
	names := slices.Sorted(maps.Keys(scenarios))
	written := make([][]check, len(names))
	var writers errgroup.Group // parallel subtests would start only beside the engines'
	writers.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		writers.Go(func() error {
			t.Run(name, func(t *testing.T) {
				table := newTable(t, kafka, folder+"/"+name+"/readings")
				scenarios[name](table)
				written[i] = table.checks
			})
			return nil
		})
	}
	harness.Must(t, writers.Wait())
	checks := slices.Concat(written...)
	for _, engine := range engines.All {
		t.Run(engine.Name, func(t *testing.T) {
			t.Parallel() // each keeps to one core
			ask(t, engine, checks)
		})
	}
}
