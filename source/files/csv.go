package files

import (
	"cmp"
	"io"

	"github.com/ingestd/ingestd/source/internal/format"
	"github.com/ingestd/ingestd/source/internal/format/csv"
)

func (s *splitter) openCSV(f *file, text io.Reader) (format.File, error) {
	options := csv.Options(s.Decoding.Input.CSV)
	if f.format == "tsv" {
		options.Delimiter = cmp.Or(options.Delimiter, '\t')
	}
	schema, err := s.schemaSoFar()
	if err != nil {
		return nil, err
	}
	target := csv.Target{Note: s.noteOn(f)}
	for _, field := range schema.Fields {
		if from := field.From(); len(from) == 1 {
			target.Fields = append(target.Fields, csv.Field{Name: from[0], Column: field.Name, Bound: true, Type: field.Type})
		}
	}
	return csv.OpenFile(text, options, target)
}
