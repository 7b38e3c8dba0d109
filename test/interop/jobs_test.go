//go:build integration

package interop

import "strings"

func jobs() map[string]scenario { return map[string]scenario{"load-and-edit": loadedAndEdited} }

// job runs a command that takes records of its own.
func (b *table) job(stdin []string, command string, flags ...string) {
	b.T.Helper()
	b.Stdin = strings.Join(stdin, "\n")
	b.Run(append([]string{command, b.location}, flags...)...)
	b.Stdin, b.sent = "", b.count("upserts", "deletes", "late", "rejected")
}

func loadedAndEdited(b *table) {
	b.job([]string{put("a", "north", 5), put("b", "south", 5), put("c", "south", 5), remove("gone", "west", 5)},
		"load", "-", "--key", "id", "--order-by", "version", "--partition-by", "site")
	b.stage("loaded", 3).readOptimized()
	b.write(put("a", "north", 6), put("d", "north", 6))
	b.job([]string{put("gone", "west", 4), put("b", "north", 6), `{"id":"e","site":"east","version":1,"note":"new"}`}, "load", "-")
	b.job(nil, "update", "--set", "site = 'west'", "--set", "note = 'moved'", "--where", "id = 'a'", "--yes")
	b.job(nil, "update", "--set", "note = 'tie'", "--where", "id = 'c'", "--yes")
	b.job(nil, "delete", "--where", "id = 'd'", "--yes")
	b.stage("edited", 4).changesSince(2)
	b.job([]string{put("a", "north", 1), `{"id":"f","site":"south","version":1,"point":{"x":1}}`}, "load", "-", "--overwrite", "--yes")
	b.write(put("b", "north", 1))
	b.stage("overwritten", 3)
}
