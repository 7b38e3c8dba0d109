package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ingestd/ingestd/test/internal/harness"
)

// The expected figures were computed with DuckDB, and come with the data.
func TestLoadingRealCSVFiles(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	loaded := func(table, file string, flags ...string) []harness.Row {
		u.Run(append([]string{"load", table, harness.Shared(t, "data/"+file)}, flags...)...)
		return u.Rows("read", table)
	}

	const machine = "sensors/machine_temperature_system_failure.csv"
	rows := loaded("machine", machine, "--key", "timestamp")
	equal(t, "by time", fmt.Sprintf("%d %.3f", len(rows), sum(rows, "value")), "22683 1948972.323")
	equal(t, "a repeated time", cells(u.Rows("get", "machine", "2014-01-07 02:00:00"), "value"), "94.13972336")
	rows = loaded("readings", machine, "--key", "auto")
	equal(t, "appended", fmt.Sprintf("%d %.3f", len(rows), sum(rows, "value")), "22695 1950101.877")

	const frames = "lorawan/gateway_frames.csv"
	rows = loaded("frames", frames, "--key", "Gateway,Sequence", "--order-by", "Date Time")
	equal(t, "by frame", fmt.Sprintf("%d %.0f", len(rows), sum(rows, "RSSI")), "8470 -976842")
	rows = loaded("log", frames, "--key", "auto")
	equal(t, "appended", fmt.Sprintf("%d %.0f %.1f", len(rows), sum(rows, "RSSI"), sum(rows, "SNR")), "8708 -1004359 -49657.2")
	rows = loaded("gateways", frames, "--key", "Gateway", "--order-by", "Date Time")
	equal(t, "by gateway", cells(rows, "Date_Time", "Sequence"), "2024-01-23T18:13:00Z:31786 2024-01-23T18:13:00Z:31786")
}

func TestLoadingCSVSpectrum(t *testing.T) {
	t.Parallel()
	u, records := harness.NewUser(t), 0
	files, _ := filepath.Glob(filepath.Join(harness.Shared(t, "data/csv-spectrum"), "*.csv"))
	for _, file := range files {
		var want []harness.Row
		answer, err := os.ReadFile(strings.TrimSuffix(file, "csv") + "json")
		harness.Must(t, err)
		harness.Must(t, json.Unmarshal(answer, &want))
		table := strings.TrimSuffix(filepath.Base(file), ".csv")
		u.Run("load", table, file, "--key", "auto", "-X", "csv.all_text=true")
		rows := u.Rows("read", table)
		slices.SortFunc(rows, func(a, b harness.Row) int { return strings.Compare(a["_key"].(string), b["_key"].(string)) })
		for _, row := range rows {
			delete(row, "_key")
		}
		equal(t, table, fmt.Sprintf("%#v", rows), fmt.Sprintf("%#v", want))
		records += len(rows)
	}
	equal(t, "records", records, 20)
}
