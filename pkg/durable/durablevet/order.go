package durablevet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// losesOrder reports whether nothing is left of the order of what a function such as maps.Keys gives.
func (c *checker) losesOrder(function inspector.Cursor) bool {
	if function.ParentEdgeKind() != edge.CallExpr_Fun {
		return false
	}
	value := function.Parent()
	for value.ParentEdgeKind() == edge.CallExpr_Args {
		value = value.Parent()
		switch callee := typeutil.Callee(c.TypesInfo, value.Node().(*ast.CallExpr)); {
		case is(callee, "slices", "Sorted", "SortedFunc", "SortedStableFunc", "Contains", "Min", "Max"), is(callee, "maps", "Collect", "Insert"):
			return true
		case !is(callee, "slices", "Collect", "AppendSeq"):
			return false
		}
	}
	if value.ParentEdgeKind() == edge.RangeStmt_X {
		return c.isOrderless(value.Parent())
	}
	target := targetOf(value)
	return target != nil && c.isSortedAfter(value, types.ExprString(target))
}

// isSortedAfter reports whether the next thing that happens to a slice is that it is sorted.
func (c *checker) isSortedAfter(at inspector.Cursor, slice string) bool {
	for next := range declarationAround(at).Preorder((*ast.Ident)(nil), (*ast.SelectorExpr)(nil)) {
		if next.Node().Pos() < at.Node().End() || types.ExprString(next.Node().(ast.Expr)) != slice {
			continue
		}
		for call := range next.Enclosing((*ast.CallExpr)(nil)) {
			callee := typeutil.Callee(c.TypesInfo, call.Node().(*ast.CallExpr))
			if is(callee, "slices", "Sort", "SortFunc", "SortStableFunc") ||
				is(callee, "sort", "Sort", "Stable", "Slice", "SliceStable", "Strings", "Ints", "Float64s") {
				return true
			}
		}
		if call, ok := next.Parent().Node().(*ast.CallExpr); !ok || c.builtin(call) != "len" {
			return false
		}
	}
	return false
}

func (c *checker) builtin(call *ast.CallExpr) string {
	if builtin, ok := typeutil.Callee(c.TypesInfo, call).(*types.Builtin); ok {
		return builtin.Name()
	}
	return ""
}

// loop is what the body of a loop over a map does.
type loop struct {
	*checker
	at      inspector.Cursor
	key     types.Object
	updates map[string]string // what changes over the rounds, and the one way in which it may
	reads   []ast.Expr
	varies  bool // some change depends on which rounds ran
}

const exit = "the way out" // among updates

// isOrderless reports whether a loop has the same effect in any order: it copies entries, adds up integers,
// looks for a match, or fills a slice that is then sorted. What it cannot tell counts as ordered.
func (c *checker) isOrderless(at inspector.Cursor) bool {
	statement := at.Node().(*ast.RangeStmt)
	if statement.Key == nil {
		return true
	}
	key, _ := statement.Key.(*ast.Ident)
	l := &loop{checker: c, at: at, key: c.TypesInfo.ObjectOf(key), updates: map[string]string{}}
	if call, ok := statement.X.(*ast.CallExpr); ok && typeutil.Callee(c.TypesInfo, call) != nil && typeutil.Callee(c.TypesInfo, call).Name() == "Values" {
		l.key = nil // values can repeat
	}
	if statement.Tok != token.DEFINE || !l.commutes(statement.Body) {
		return false
	}
	if _, leaves := l.updates[exit]; leaves && (l.varies || len(l.updates) > 2) {
		return false
	}
	return !slices.ContainsFunc(l.reads, l.dependsOnOrder)
}

func (l *loop) commutes(statement ast.Stmt) bool {
	switch s := statement.(type) {
	case nil:
		return true
	case *ast.BlockStmt:
		return !slices.ContainsFunc(s.List, func(s ast.Stmt) bool { return !l.commutes(s) })
	case *ast.IfStmt:
		l.reads = append(l.reads, s.Cond)
		return l.commutes(s.Init) && l.commutes(s.Body) && l.commutes(s.Else)
	case *ast.BranchStmt:
		return s.Label == nil && (s.Tok == token.CONTINUE || l.update(exit, "break"))
	case *ast.ReturnStmt:
		how := "return"
		for _, result := range s.Results {
			how += " " + types.ExprString(result)
		}
		return !slices.ContainsFunc(s.Results, func(e ast.Expr) bool { return !l.isConstant(e) }) && l.update(exit, how)
	case *ast.IncDecStmt:
		return l.accumulate(s.X, "+")
	case *ast.ExprStmt:
		call, ok := s.X.(*ast.CallExpr)
		l.varies = true
		return ok && l.builtin(call) == "delete" && l.isKey(call.Args[1])
	case *ast.AssignStmt:
		if s.Tok == token.DEFINE {
			l.reads = append(l.reads, s.Rhs...)
			return true
		}
		return len(s.Lhs) == 1 && l.assigns(s.Lhs[0], s.Tok, s.Rhs[0])
	default:
		return false
	}
}

func (l *loop) assigns(target ast.Expr, operator token.Token, value ast.Expr) bool {
	if entry, ok := target.(*ast.IndexExpr); ok && l.isKey(entry.Index) { // each round has its own
		l.reads, l.varies = append(l.reads, entry.X, value), true
		return true
	}
	if operator != token.ASSIGN {
		l.reads = append(l.reads, value)
		return (operator == token.ADD_ASSIGN || operator == token.SUB_ASSIGN) && l.accumulate(target, "+")
	}
	if l.isConstant(value) {
		return l.change(target, "= "+types.ExprString(value))
	}
	call, ok := value.(*ast.CallExpr)
	if !ok || len(call.Args) == 0 || types.ExprString(call.Args[0]) != types.ExprString(target) {
		return false
	}
	l.reads, l.varies = append(l.reads, call.Args[1:]...), true
	how := l.builtin(call)
	return (how == "min" || how == "max" || how == "append" && l.isSortedAfter(l.at, types.ExprString(target))) && l.change(target, how)
}

// accumulate takes integers alone: a sum of floats or strings depends on its order.
func (l *loop) accumulate(target ast.Expr, how string) bool {
	l.varies = true
	number, ok := core(l.TypesInfo.TypeOf(target)).(*types.Basic)
	return ok && number.Info()&types.IsInteger != 0 && l.change(target, how)
}

func (l *loop) change(target ast.Expr, how string) bool {
	if entry, ok := target.(*ast.IndexExpr); ok {
		target, l.reads, l.varies = entry.X, append(l.reads, entry.Index), true
	}
	return l.update(types.ExprString(target), how)
}

func (l *loop) update(what, how string) bool {
	before, seen := l.updates[what]
	l.updates[what] = how
	return !seen || before == how
}

func (l *loop) isKey(e ast.Expr) bool {
	name, _ := e.(*ast.Ident)
	return l.key != nil && l.TypesInfo.Uses[name] == l.key
}

func (l *loop) isConstant(e ast.Expr) bool {
	literal, ok := e.(*ast.CompositeLit)
	return l.TypesInfo.Types[e].Value != nil || l.TypesInfo.Types[e].IsNil() || ok && len(literal.Elts) == 0
}

// dependsOnOrder reports whether an expression reads what earlier rounds changed, or may have an effect.
func (l *loop) dependsOnOrder(e ast.Expr) bool {
	for node := range ast.Preorder(e) {
		switch node := node.(type) {
		case *ast.Ident, *ast.SelectorExpr:
			if _, changed := l.updates[types.ExprString(node.(ast.Expr))]; changed {
				return true
			}
		case *ast.CallExpr:
			if !l.TypesInfo.Types[node.Fun].IsType() && l.builtin(node) == "" && !isPure(typeutil.Callee(l.TypesInfo, node)) {
				return true
			}
		}
	}
	return false
}

func isPure(callee types.Object) bool {
	switch pathOf(callee) {
	case "bytes", "cmp", "errors", "maps", "math", "path", "slices", "strconv", "strings", "unicode":
		return !strings.Contains(nameOf(callee), ".") // the methods of builders and readers change them
	default:
		return pathOf(callee) == "time" || is(callee, "fmt", "Sprint", "Sprintf")
	}
}
