//go:build integration

package interop

import "fmt"

func lifeCycles() map[string]scenario {
	return map[string]scenario{
		"life-ordered-partitioned":   lifeCycle(ordered, "--order-by", "version", "--partition-by", "site"),
		"life-ordered":               lifeCycle(ordered, "--order-by", "version"),
		"life-unordered-partitioned": lifeCycle(unordered, "--partition-by", "site"),
		"life-unordered":             lifeCycle(unordered),
		"composite-key":              compositeKey,
		"kafka-tombstones":           kafkaTombstones,
		"no-rows":                    noRows,
	}
}

func put(id, site string, version int) string {
	return fmt.Sprintf(`{"id":%q,"site":%q,"version":%d,"note":"%s at %d"}`, id, site, version, site, version)
}

func remove(id, site string, version int) string {
	return fmt.Sprintf(`{"id":%q,"site":%q,"version":%d,"_hoodie_is_deleted":true}`, id, site, version)
}

// rowCounts are those of lifeCycle's stages. Without an ordering no record is late, so more keys live.
type rowCounts struct{ logs, pending, compacted, carried int }

var ordered, unordered = rowCounts{7, 8, 8, 9}, rowCounts{7, 8, 8, 11}

func lifeCycle(rows rowCounts, flags ...string) scenario {
	return func(b *table) {
		b.with(append(flags, "--key", "id")...)
		b.write(put("updated", "north", 5), put("late", "north", 5), put("tied", "south", 5), put("deleted", "south", 5),
			put("revived", "north", 5), put("moved", "north", 5), put("returned", "south", 5), put("untouched", "west", 5),
			remove("never-there", "west", 9))
		b.write(put("updated", "north", 6), put("late", "north", 4), put("tied", "north", 5), remove("deleted", "south", 7),
			remove("revived", "north", 7), put("moved", "east", 6), put("returned", "north", 6), put("logged", "south", 1),
			remove("absent", "nowhere", 9))
		b.stage("logs", rows.logs).readOptimized().metaColumns()

		b.planCompaction()
		b.stage("planned", rows.logs)
		// The ties must win over tombstones that the compaction, which completes later, carries.
		b.write(put("updated", "north", 7), put("revived", "north", 7), put("returned", "south", 6), remove("logged", "south", 1),
			put("meanwhile", "up", 1))
		b.stage("pending", rows.pending).readOptimized().changesSince(1)

		b.finishCompaction()
		b.stage("compacted", rows.compacted).readOptimized().metaColumns()

		b.write(put("deleted", "south", 6), put("never-there", "north", 8), put("absent", "north", 9), put("moved", "north", 6))
		b.stage("carried", rows.carried)

		// The fold takes carried tombstones, moves and rows. The tie must win over it, though it completes later.
		b.planFold()
		b.write(`{"id":"updated","site":"north","version":7,"note":"beside the fold"}`)
		b.finishCompaction()
		b.stage("folded", rows.carried).readOptimized().metaColumns().changesSince(4)

		b.compact()
		b.stage("again", rows.carried).readOptimized().timeTravel().eachChange().changesSince(2)
	}
}

func compositeKey(b *table) {
	b.with("--key", "a,b,at", "--order-by", "version", "--partition-by", "day(at)")
	row := func(a, b, at string, version int, deleted bool) string {
		return fmt.Sprintf(`{"a":%q,"b":%q,"at":%q,"version":%d,"_hoodie_is_deleted":%t}`, a, b, at, version, deleted)
	}
	const noon = "2026-03-01T12:00:00"
	// Hudi's own key strings would make one key of the first two, and of the next two.
	b.write(row("x,b:y", "z", noon, 1, false), row("x", "y,b:z", noon, 1, false),
		row("x", "y", noon+".000000001Z", 1, false), row("x", "y", noon+".000000002Z", 1, false),
		row("__null__", "é", "1969-12-31T23:59:59Z", 1, false))
	b.write(row("x,b:y", "z", noon, 2, false), row("x", "y", noon+".000000002Z", 2, true),
		row("__null__", "é", "1970-01-01T00:59:59+01:00", 2, false))
	b.stage("logs", 4).metaColumns().changesSince(1)
	b.compact()
	b.stage("compacted", 4).readOptimized()
}

// A Kafka tombstone has no ordering value, and takes the stored row's.
func kafkaTombstones(b *table) {
	b.with("--key", "id", "--order-by", "version", "--partition-by", "site", "-X", "null_value=delete")
	b.write(put("gone", "north", 5), put("back", "north", 5), put("kept", "north", 5))
	b.sendTombstones("gone", "back", "absent")
	b.write()
	b.stage("deleted", 1)
	b.write(put("gone", "north", 4), put("back", "north", 5))
	b.stage("logs", 2).changesSince(1)
}

func noRows(b *table) {
	b.with("--key", "id", "--order-by", "version", "--partition-by", "site")
	b.write()
	b.stage("empty", 0).readOptimized().timeTravel()
	b.reject(`not JSON`, `{"site":"north"}`)
	b.stage("rejects", 0).readOptimized().changesSince(0)
	b.write(remove("a", "north", 1))
	b.stage("tombstone", 0).readOptimized()
	b.write(put("a", "north", 2))
	b.stage("first-row", 1).timeTravel().eachChange()
	b.write(remove("a", "north", 3))
	b.compact()
	b.stage("emptied", 0).readOptimized()
}
