package decode

import (
	"slices"

	"github.com/ingestd/ingestd/record"
	"github.com/ingestd/ingestd/source/internal/tape"
)

// A file may be an export, which has a table's columns and not the fields that they came from. So there a field
// may go by its column's name, and the columns that Hudi or the partitioning make are passed over.

// standIn returns the member that has the name of the column which comes from a path.
func (e *encoder) standIn(path record.Path) tape.Ref {
	for _, a := range e.plan.aliases {
		if slices.Equal(a.from, path) {
			return e.tape.Member(e.root, a.column)
		}
	}
	return tape.Absent
}

// An alias is a column whose name is not that of its field. at is -1 if it does not exist yet.
type alias struct {
	column string
	from   record.Path
	at     int
}

func (p *plan) findAliases() {
	for i, field := range p.schema.Fields {
		if _, isField := p.root.byName[field.Name]; !isField && field.Source != nil && p.columns[i].period == nil && !p.columns[i].retired {
			p.aliases = append(p.aliases, alias{field.Name, field.Source, i})
		}
	}
	for _, c := range p.missing {
		if len(c.from) > 1 {
			p.aliases = append(p.aliases, alias{c.name, c.from, -1})
		}
	}
}

// exported reports whether a file's top-level member needs no new column, and which it fills, or -1.
func (e *encoder) exported(name []byte) (at int, _ bool) {
	if _, derived := e.rules.periods[string(name)]; derived || slices.Contains(hudiColumns, string(name)) {
		return -1, true
	}
	for _, a := range e.plan.aliases {
		if a.column == string(name) {
			sent := within(&e.tape, e.root, a.from) != tape.Absent
			return a.at, !sent || (a.at >= 0 && len(a.from) > 1)
		}
	}
	return -1, false
}

// isJSONText reports whether a file that has only text for a json column has JSON there. It leaves that in aside.
func (e *encoder) isJSONText(ref tape.Ref) bool {
	label := e.tape.Type(ref)
	return e.loaded && e.tape.Kind(ref) == tape.Text && (e.rules.Input.Format == "csv" || (label != nil && label.Kind == record.String)) &&
		e.aside.ReadJSON(e.tape.Text(ref)) == nil
}

var hudiColumns = []string{record.CommitTimeColumn, record.CommitSeqnoColumn, record.RecordKeyColumn, record.PartitionPathColumn, record.FileNameColumn}
