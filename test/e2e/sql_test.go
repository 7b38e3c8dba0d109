//go:build cgo

package e2e

import (
	"testing"

	"github.com/ingestd/ingestd/test/internal/harness"
)

func TestQueryingAndEditingFromTheCommandLine(t *testing.T) {
	t.Parallel()
	u := harness.NewUser(t)
	u.Run("load", "a@b", u.Write("rows.csv", "id,site,temp\n1,n,10\n2,n,20\n3,s,30\n"), "--key", "id", "--partition-by", "site")
	u.Run("savepoint", "create", "a@b", "loaded")

	edit := []string{"update", "a@b", "--set", "temp = temp + id", "--set", "site = 's'", "--where", "temp < 30", "-X", "memory=256MiB"}
	equal(t, "the dry run", u.Run(append(edit, "--dry-run")...).Stdout, `{"rows":2}`+"\n")
	unanswered := u.Try(edit...)
	equal(t, "the code with no answer", unanswered.Code, 2)
	contains(t, unanswered.Stderr, "Update 2 rows?", "nothing was changed")
	contains(t, u.Run(append(edit, "--yes")...).Stdout, `"commit"`, `"rows":2`)
	contains(t, u.Try("update", "a@b", "--set", "temp = temp / 2", "--where", "true", "--yes").Stderr, "5.5 does not fit long")
	contains(t, u.Try("delete", "a@b", "--where", "id = 3", "--where", "true", "--yes").Stderr, "give it once")
	contains(t, u.Run("delete", "a@b", "--where", "id = 3", "--yes").Stdout, `"rows":1`)
	equal(t, "read --where", u.Run("read", "a@b", "--where", "site = 's' AND temp > 11", "--columns", "id").Stdout, `{"id":2}`+"\n")

	config := u.Write("ingestd.yaml", "tables:\n  - {name: now, path: a@b, key: [id]}\n  - {name: unused, path: nowhere, key: [id]}\n")
	query := u.Write("query.sql", "\ufeffSELECT id, now.temp - was.temp AS rise\r\nFROM was LEFT JOIN now USING (id) ORDER BY id;\r\n")
	equal(t, "the join", u.Run("sql", "-c", config, "-f", query, "--table", "was=now@loaded", "-o", "csv").Stdout, "id,rise\n1,1\n2,2\n3,\n")
	equal(t, "folders with an @", u.Run("sql", "SELECT count(*) AS n FROM t, u", "--table", "t=a@b", "--table", "u=a@b@~1").Stdout, `{"n":6}`+"\n")

	piped := u.Bash(`mkdir spill; TMPDIR=spill ingestd sql 'FROM range(100000000)' | head -1 || echo $?; ls spill`)
	equal(t, "a closed pipe", piped.Stdout+piped.Stderr, `{"range":0}`+"\n141\n")
}
