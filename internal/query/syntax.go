//go:build cgo

package query

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ingestd/ingestd/internal/fault"
)

// A node is part of a syntax tree or of a plan, as DuckDB spells those in JSON. What is absent reads as empty.
type node map[string]any

func (n node) text(name string) string {
	value, _ := n[name].(string)
	return value
}

func (n node) child(name string) node {
	value, _ := n[name].(map[string]any)
	return value
}

func (n node) list(name string) []any {
	value, _ := n[name].([]any)
	return value
}

func (n node) children(name string) (nodes []node) {
	for _, item := range n.list(name) {
		value, _ := item.(map[string]any)
		nodes = append(nodes, value)
	}
	return nodes
}

// all yields the node and every one beneath it.
func (n node) all() iter.Seq[node] {
	return func(yield func(node) bool) { walk(map[string]any(n), yield) }
}

func walk(value any, yield func(node) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		return yield(value) && !slices.ContainsFunc(slices.Sorted(maps.Keys(value)), func(name string) bool { return !walk(value[name], yield) })
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !walk(item, yield) })
	}
	return true
}

// tree calls one of DuckDB's functions that spell a text's syntax or its plan. A fault in the text is a field of the node.
func (e *engine) tree(ctx context.Context, call string) (tree node, _ error) {
	content, err := e.text(ctx, "SELECT "+call)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	err = decoder.Decode(&tree)
	return tree, err
}

// parse returns the statements of a text, or an error unless all are queries. It runs none of them.
func (e *engine) parse(ctx context.Context, sql string) ([]node, error) {
	if strings.ContainsRune(sql, 0) || strings.ToValidUTF8(sql, "") != sql {
		return nil, fault.Usage("SQL must be text in UTF-8")
	}
	tree, err := e.tree(ctx, fmt.Sprintf("json_serialize_sql(%s)", literal(sql)))
	switch {
	case err != nil:
		return nil, err
	case tree.text("error_type") == "not implemented":
		return nil, errNotQuery
	case tree["error"] == true:
		return nil, fault.Usage("%s%s", unhelpful.ReplaceAllString(tree.text("error_message"), ""), lineOf(sql, tree.text("position")))
	}
	return tree.children("statements"), nil
}

// lineOf says which of a text's several lines has a byte.
func lineOf(sql, position string) string {
	at, err := strconv.Atoi(position)
	if err != nil || at < 0 || at > len(sql) || !strings.Contains(strings.TrimSpace(sql), "\n") {
		return ""
	}
	return fmt.Sprint(", in line ", 1+strings.Count(sql[:at], "\n"))
}

var errNotQuery = fault.Usage("only a query can be run: SELECT, DESCRIBE, SUMMARIZE, EXPLAIN, or a PIVOT that lists its values with IN; " +
	"to change rows, use `ingestd update`, `delete` or `load`, and to write a file, --format and >")

// An expression is SQL that gives a value from one row alone.
type expression struct {
	// given is how the user wrote it, with its flag.
	given string
	// sql is in parentheses that it cannot leave.
	sql  string
	tree node
}

// notRowLevel names the classes of syntax that an expression may not have.
var notRowLevel = map[string]string{
	"SUBQUERY": "a subquery", "WINDOW": "a window function", "STAR": "* or COLUMNS", "PARAMETER": "a parameter",
	"POSITIONAL_REFERENCE": "a column's number",
}

// expression relies on this: a text that parses both bare and in parentheses closes none that it did not open.
func (e *engine) expression(ctx context.Context, given, sql string) (x expression, _ error) {
	if x.given, x.sql = given, "(\n"+sql+"\n)"; strings.TrimSpace(sql) == "" {
		return x, fault.Usage("%s: the expression is empty", given)
	}
	for _, form := range []string{sql, x.sql} {
		statements, err := e.parse(ctx, "SELECT "+form)
		if err != nil && (ctx.Err() != nil || form == sql && err != errNotQuery) { //nolint:errorlint // it is not wrapped
			return x, fmt.Errorf("%s: %w", given, err)
		}
		if len(statements) != 1 || len(statements[0].child("node").list("select_list")) != 1 {
			return x, fault.Usage("%s: give exactly one expression", given)
		}
		x.tree = statements[0]
	}
	for n := range x.tree.all() {
		if what := notRowLevel[n.text("class")]; what != "" {
			return x, fault.Usage("%s: it sees one row at a time, so it cannot have %s", given, what)
		}
	}
	return x, nil
}

// mentions reports whether the expression has a name that could be a column's.
func (x expression) mentions(column string) bool {
	for n := range x.tree.all() {
		// In a.f(), a is parsed as the function's schema.
		for _, name := range slices.Concat(n.list("column_names"), n.child("qualified_name").list("path")) {
			if name, _ := name.(string); strings.EqualFold(name, column) {
				return true
			}
		}
	}
	return false
}

// randomFunctions give another value each time.
var randomFunctions = []string{"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid"}

func (x expression) checkRepeatable() error {
	for n := range x.tree.all() {
		if name := strings.ToLower(n.text("function_name")); slices.Contains(randomFunctions, name) {
			return fault.Usage("%s: %s() would pick other rows than were counted; use hash() of the key", x.given, name)
		}
	}
	return nil
}
