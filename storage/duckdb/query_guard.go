//go:build cgo

package duckdb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidemark/tidemark/storage/internal/query"
)

var (
	selectNodes = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}

	// Any other table function may read a file or a catalog, or run SQL that is not checked.
	tableFunctions = []string{"generate_series", "range", "unnest", "json_each", "json_tree"}

	// The few scalar functions that act, wait, read settings or catalogs, or bind SQL of their own.
	refusedFunctions = []string{
		"current_setting", "getvariable", "json_serialize_plan", "write_log", "nextval", "currval", "setval", "setseed",
		"sleep_ms", "pg_sleep", "pg_get_viewdef", "pg_get_constraintdef", "format_type", "get_block_size",
	}
)

// Guard judges the tree that DuckDB's own parser makes. Nothing is bound, so no file is opened.
func (s *session) Guard(ctx context.Context, sql string, tables []string) error {
	var encoded []byte
	if err := s.conn.QueryRowContext(ctx, "SELECT json_serialize_sql($1::text)::text", sql).Scan(&encoded); err != nil {
		return s.blame(err)
	}
	var parsed struct {
		ErrorType  string `json:"error_type"`
		Error      string `json:"error_message"`
		Statements []any
	}
	switch err := json.Unmarshal(encoded, &parsed); {
	case err != nil:
		return fmt.Errorf("the statement cannot be checked: %w; simplify it", err)
	case parsed.ErrorType == "not implemented" && strings.Contains(fold(sql), "pivot"):
		return fmt.Errorf("%w; a PIVOT must list its values with IN", query.ErrNotSelect)
	case parsed.ErrorType == "not implemented":
		return query.ErrNotSelect
	case parsed.ErrorType != "":
		return errors.New(parsed.Error)
	case len(parsed.Statements) == 0:
		return query.ErrNoStatement
	case len(parsed.Statements) > 1:
		return query.ErrSeveral
	}
	return scope{tables: tables}.check(parsed.Statements[0])
}

// scope is the names that a part of a statement may read. To DuckDB any other could be a file or a catalog view.
type scope struct{ tables, ctes []string }

func (s scope) with(cte any) scope {
	return scope{s.tables, append(slices.Clip(s.ctes), fold(cte))}
}

// fold is a name as DuckDB compares it: only ASCII letters lose their case.
func fold(name any) string {
	text, _ := name.(string)
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}

func child(node any, key string) any {
	object, _ := node.(map[string]any)
	return object[key]
}

func (s scope) check(tree any) error {
	list, _ := tree.([]any)
	for _, item := range list {
		if err := s.check(item); err != nil {
			return err
		}
	}
	node, ok := tree.(map[string]any)
	if !ok {
		return nil
	}
	// A CTE is in scope for those after it and for the body; for itself, only in its recursive half.
	ctes, _ := child(node["cte_map"], "map").([]any)
	for _, cte := range ctes {
		if err := s.check(cte); err != nil {
			return err
		}
		s = s.with(child(cte, "key"))
	}
	if err := s.checkNode(node); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(node)) {
		inner := s
		if key == "cte_map" {
			continue
		} else if key == "right" && node["type"] == "RECURSIVE_CTE_NODE" {
			inner = s.with(node["cte_name"])
		}
		if err := inner.check(node[key]); err != nil {
			return err
		}
	}
	return nil
}

func (s scope) checkNode(node map[string]any) error {
	kind, _ := node["type"].(string)
	switch function := fold(node["function_name"]); {
	case slices.Contains(refusedFunctions, function):
		return query.Refuse("function", function)
	case strings.HasSuffix(kind, "_NODE") && !slices.Contains(selectNodes, kind),
		kind == "SHOW_REF" && (node["query"] == nil || fold(node["table_name"]) != ""):
		return query.ErrNotSelect
	case kind == "TABLE_FUNCTION":
		if name := fold(child(node["function"], "function_name")); !slices.Contains(tableFunctions, name) {
			return query.Refuse("function", name)
		}
	case kind == "BASE_TABLE":
		return s.checkTable(node)
	}
	return nil
}

func (s scope) checkTable(node map[string]any) error {
	parts, _ := child(node["qualified_name"], "path").([]any)
	path := make([]string, len(parts))
	for i, part := range parts {
		path[i] = fold(part)
	}
	if len(path) == 1 && (slices.Contains(s.tables, path[0]) || slices.Contains(s.ctes, path[0])) ||
		len(path) == 2 && path[0] == "main" && slices.Contains(s.tables, path[1]) {
		return nil
	}
	return query.RefuseTable(strings.Join(path, "."), s.tables)
}
