package proof

import (
	"os"
	"runtime/debug"
	"testing"
)

// The tables here are tiny and the buffers are not, so at its usual pace the collector would hardly rest.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}
