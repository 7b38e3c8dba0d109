package avrorow

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"

	"github.com/ingestd/ingestd/internal/avrobin"
	"github.com/ingestd/ingestd/internal/scalar"
	"github.com/ingestd/ingestd/record"
)

// salvagedMax caps the rows that Salvage makes of one text.
const salvagedMax = 100_000

var memberName = regexp.MustCompile(`"([^"\\]+)"\s*:\s*`)

// Salvage makes what rows it can of text that may be broken JSON, from the members at any depth that have the
// names of columns. A column that comes again starts another row. What is absent or does not fit is null.
func Salvage(text []byte, schema *record.Schema) (rows [][]byte) {
	values := map[string]any{}
	endRow := func() {
		if len(values) > 0 {
			rows, values = append(rows, appendMembers(nil, schema.Fields, values)), map[string]any{}
		}
	}
	for match := memberName.FindSubmatchIndex(text); match != nil && len(rows) < salvagedMax; match = memberName.FindSubmatchIndex(text) {
		name := string(text[match[2]:match[3]])
		text = text[match[1]:]
		at := slices.IndexFunc(schema.Fields, func(field record.Field) bool { return field.Name == name || sourceName(field) == name })
		if at < 0 {
			continue
		}
		var value any
		in := json.NewDecoder(bytes.NewReader(text))
		if in.UseNumber(); in.Decode(&value) != nil {
			continue
		}
		if _, again := values[schema.Fields[at].Name]; again {
			endRow()
		}
		if values[schema.Fields[at].Name] = value; schema.Fields[at].Type.Nested() {
			text = text[in.InputOffset():]
		}
	}
	endRow()
	return rows
}

func sourceName(field record.Field) string { return field.From()[len(field.From())-1] }

func appendMembers(dst []byte, fields []record.Field, values map[string]any) []byte {
	for _, field := range fields {
		value, found := values[field.Name]
		if !found {
			value = values[sourceName(field)]
		}
		dst = appendLoose(dst, field.Type, value)
	}
	return dst
}

func appendLoose(dst []byte, t *record.Type, value any) []byte {
	if encoded, fits := appendFitting(append(dst, avrobin.Present), t, value); fits && value != nil {
		return encoded
	}
	return append(dst, avrobin.Null)
}

func appendFitting(dst []byte, t *record.Type, value any) (_ []byte, fits bool) {
	members, isObject := value.(map[string]any)
	items, isArray := value.([]any)
	switch t.Kind {
	case record.Struct:
		return appendMembers(dst, t.Fields, members), isObject
	case record.Map:
		for name, member := range members {
			dst = appendLoose(avrobin.AppendBytes(avrobin.AppendLong(dst, 1), name), t.Elem, member)
		}
		return avrobin.AppendLong(dst, 0), isObject
	case record.Array:
		for _, item := range items {
			dst = appendLoose(avrobin.AppendLong(dst, 1), t.Elem, item)
		}
		return avrobin.AppendLong(dst, 0), isArray
	}
	text, isText := value.(string)
	if !isText || t.Kind == record.JSON {
		spelled, _ := json.Marshal(value) // it came from JSON
		text = string(spelled)
	}
	return appendParsed(dst, t, text)
}

func appendParsed(dst []byte, t *record.Type, text string) (_ []byte, fits bool) {
	switch t.Kind {
	case record.Boolean:
		value, err := strconv.ParseBool(text)
		return avrobin.AppendBool(dst, value), err == nil
	case record.Int, record.Long:
		value, err := strconv.ParseInt(text, 10, 64)
		return avrobin.AppendLong(dst, value), err == nil && (t.Kind == record.Long || value == int64(int32(value)))
	case record.Float:
		value, err := strconv.ParseFloat(text, 32)
		return avrobin.AppendFloat(dst, float32(value)), err == nil
	case record.Double:
		value, err := strconv.ParseFloat(text, 64)
		return avrobin.AppendDouble(dst, value), err == nil
	case record.Decimal:
		dst, err := scalar.AppendDecimal(dst, text, t.Precision, t.Scale)
		return dst, err == nil
	case record.Date:
		day, isDay := scalar.ParseDate([]byte(text))
		return avrobin.AppendLong(dst, scalar.Days(day)), isDay
	case record.Timestamp:
		at, isTime := scalar.ParseTime([]byte(text))
		if !isTime {
			at, isTime = scalar.TimeFromNumber(text, t.Unit)
		}
		return avrobin.AppendLong(dst, at.UnixMicro()), isTime
	}
	return avrobin.AppendBytes(dst, text), t.Kind != record.Bytes
}
