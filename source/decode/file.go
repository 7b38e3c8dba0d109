package decode

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ingestd/ingestd/record"
	"github.com/ingestd/ingestd/source/internal/format"
	"github.com/ingestd/ingestd/source/internal/format/avro"
	"github.com/ingestd/ingestd/source/internal/format/hive"
	"github.com/ingestd/ingestd/source/internal/tape"
)

// inputHeader is the header in which a file's reject says how its value is to be read.
const inputHeader = "input"

// ReadFile makes the later messages the records of a file, with its digest as Topic and their line as Offset.
// If its NewReader returns nil, they are in the config's format. It is for package files.
func (d *Decoder) ReadFile(file format.File, folders hive.Columns) error {
	for _, w := range d.workers {
		for _, x := range []*expression{w.where, w.deleteWhen} {
			if x != nil && slices.ContainsFunc(x.Fields, onlyInKafka) {
				return fmt.Errorf("%s reads Kafka's fields, and a file has none; replace it for this load, as with -X %[1]s=%t", x.setting, x == w.where)
			}
		}
		values := file.NewReader()
		if values == nil {
			var err error
			if values, _, err = w.rules.Input.newReaders(); err != nil {
				return err
			}
		}
		w.loaded, w.file, w.valueReader = true, file, folders.Into(values)
	}
	return nil
}

func onlyInKafka(path record.Path) bool { return fromKafka(path) && path[1] != "index" }

// reject stores the message. A file's record is spelled so that it can be replayed.
func (w *worker) reject(batch *record.Batch, cause error, rows ...int32) {
	message := *w.message
	if w.file != nil {
		message.Value, message.Headers = w.file.Message(message.Value), []record.Header{{Key: inputHeader, Value: []byte(w.rules.Input.Format)}}
		w.several = true // since it may be far larger than the row that was allowed for
	}
	batch.Reject(message, w.reason(cause), rows...)
}

var fileWords = strings.NewReplacer(
	"correct the producer", "correct the file", "correct the sender's clock", "correct the file", "the message's Kafka timestamp", "the time of the load",
	"the message", "the record", "every message", "every record", "each message", "each record", "such messages", "such records", "; send ", "; write ",
)

var remark = regexp.MustCompile("^(//|/\\*|#|```)")

func (w *worker) reason(cause error) string {
	text := strings.ToValidUTF8(cause.Error(), "?")
	if !w.loaded {
		return text
	}
	if strings.Contains(text, "is not JSON") && remark.Match(w.message.Value) {
		return "the line is a comment or a Markdown fence, which JSON does not have; remove it"
	}
	for _, c := range w.rules.columns {
		if c.fixed && slices.ContainsFunc(c.sources, onlyInKafka) && strings.Contains(text, "missing") && w.tape.Member(w.root, c.name) == tape.Absent {
			return fmt.Sprintf("column %s comes from %s, and a file has none of Kafka's fields; give it a column named %[1]s", c.name, c.sources[0])
		}
	}
	if list := w.wrapped(); list != tape.Absent && strings.Contains(text, "missing") {
		text += fmt.Sprintf("; if the rows are the elements of %q, add -X explode=%s", w.tape.Name(list), record.Path{string(w.tape.Name(list))})
	}
	return fileWords.Replace(text)
}

// wrapped returns the array of objects in a file's first record, which may be only a wrapper such as GeoJSON's.
func (w *worker) wrapped() tape.Ref {
	if w.message.Offset == 1 && w.rules.Explode == nil && w.tape.Kind(w.root) == tape.Object {
		for member := range w.tape.Items(w.root) {
			if w.tape.Kind(member) == tape.Array && w.tape.Next(member) > member+1 && w.tape.Kind(member+1) == tape.Object {
				return member
			}
		}
	}
	return tape.Absent
}

// appendFileKey pads its numbers, so that keys sort as their records came.
func (e *encoder) appendFileKey(dst []byte) []byte {
	padded := func(dst []byte, n int64, zeros string) []byte {
		var room [20]byte
		digits := strconv.AppendInt(room[:0], n, 10)
		return append(append(append(dst, ':'), zeros[min(len(digits), len(zeros)):]...), digits...)
	}
	if dst = padded(append(dst, e.message.Topic...), e.message.Offset, "0000000000"); e.place > 0 {
		dst = padded(dst, int64(e.place), "00000")
	}
	return dst
}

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

// replayer returns the worker for a stored reject. A file's is read as it was then, whatever the table's input is.
func (d *Decoder) replayer(reject *record.Reject) (*worker, error) {
	if reject.File == "" {
		return d.workers[0], nil
	}
	config := d.workers[0].rules.Config
	config.Input.Format, config.Input.Schemas, config.Upstream = "json", Schemas{}, nil
	if at := slices.IndexFunc(reject.Headers, func(h record.Header) bool { return h.Key == inputHeader }); at >= 0 {
		config.Input.Format = string(reject.Headers[at].Value)
	}
	if config.Input.Format == "csv" {
		config.Input.CSV.Header, config.Input.CSV.HeaderLine = nil, true
	}
	known, ok := d.replayers[config.Input.Format]
	if !ok {
		r, err := newRules(d.workers[0].rules.spec, config)
		if err == nil {
			known.worker, err = newWorker(r)
		}
		if err != nil {
			return nil, err
		}
		if known.loaded, known.values = true, known.valueReader; config.Input.Format == "json" {
			known.values = &spelled{}
		}
		d.replayers[config.Input.Format] = known
	}
	known.valueReader = hive.Of([]string{reject.File})[0].Into(known.values)
	return known.worker, nil
}

type fileReplayer struct {
	*worker
	values format.Reader
}

// spelled reads JSON, or the Avro container that stands for a record which JSON cannot spell.
type spelled struct{ container avro.Reader }

func (s *spelled) Read(t *tape.Tape, value []byte, sent time.Time, rows []format.Row) ([]format.Row, error) {
	if bytes.HasPrefix(value, []byte(avro.ContainerMark)) {
		return s.container.Read(t, value, sent, rows)
	}
	return plainJSON{}.Read(t, value, sent, rows)
}

// stopFile is stop for a file. The caller says where the record is.
func (w *worker) stopFile(cause error) error {
	switch {
	case errors.Is(cause, errTruncate):
		return errors.New(w.reason(cause))
	case w.rules.OnBadRecord == Halt:
		return fmt.Errorf("%s; to store bad records as rejects and load the rest, add --on-bad-record reject", w.reason(cause))
	}
	return nil
}
