package durablevet

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// function is a declared function, a variable that holds one, or a closure that takes a *durable.Context.
// Any other closure is part of the function around it.
type function struct {
	object types.Object // nil for a closure
	uses   []use
	summary
}

// use is a place where a function does something hazardous, or names a function that might. Naming counts
// as calling, which covers callbacks.
type use struct {
	pos    token.Pos
	name   string
	direct *trace
	callee *summary
}

func (c *checker) findFunctions() {
	for at := range c.files.Preorder((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil), (*ast.ValueSpec)(nil), (*ast.AssignStmt)(nil)) {
		switch node := at.Node().(type) {
		case *ast.FuncDecl:
			object := c.TypesInfo.Defs[node.Name]
			switch {
			case node.Body == nil || object == nil:
			case isOrchestration(object.Type()) && !c.library:
				c.addOrchestration(at.Child(node.Body))
			default:
				c.scan(c.function(object), at.Child(node.Body))
			}
		case *ast.FuncLit:
			if isOrchestration(c.TypesInfo.TypeOf(node)) {
				c.addOrchestration(at.Child(node.Body))
			}
		default:
			for value := range at.Children() {
				if holder := c.holderOf(value); holder != nil {
					c.scan(c.function(holder), value)
				}
			}
		}
	}
}

// addOrchestration adds a function whose hazards are reported where they are, and not again at its callers.
func (c *checker) addOrchestration(body inspector.Cursor) {
	f := new(function)
	c.orchestrations = append(c.orchestrations, f)
	c.scan(f, body)
}

func (c *checker) function(object types.Object) *function {
	if c.functions[object] == nil {
		c.functions[object] = &function{object: object}
		c.all = append(c.all, c.functions[object])
	}
	return c.functions[object]
}

// holderOf is the variable that a function value is given to. Its code then counts where the variable is used.
func (c *checker) holderOf(value inspector.Cursor) types.Object {
	name, _ := targetOf(value).(*ast.Ident)
	holder := c.TypesInfo.ObjectOf(name)
	if holder == nil || !isFunc(holder.Type()) {
		return nil
	}
	if isGlobal(holder) {
		if value.ParentEdgeKind() == edge.ValueSpec_Values {
			return holder
		}
		return nil
	}
	switch value.Node().(type) {
	case *ast.FuncLit, *ast.Ident, *ast.SelectorExpr:
		return holder
	}
	return nil
}

// targetOf is what an expression is assigned to, or nil.
func targetOf(value inspector.Cursor) ast.Expr {
	switch kind, i := value.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		return value.Parent().Node().(*ast.AssignStmt).Lhs[i]
	case edge.ValueSpec_Values:
		return value.Parent().Node().(*ast.ValueSpec).Names[i]
	default:
		return nil
	}
}

func isFunc(t types.Type) bool {
	_, ok := t.Underlying().(*types.Signature)
	return ok
}

func isGlobal(object types.Object) bool {
	return object.Pkg() != nil && object.Parent() == object.Pkg().Scope()
}

// scan notes the uses in code that runs as part of f.
func (c *checker) scan(f *function, code inspector.Cursor) {
	code.Inspect(nil, func(at inspector.Cursor) bool {
		if at != code && (c.holderOf(at) != nil || c.isNeverReplayed(at)) {
			return false
		}
		switch node := at.Node().(type) {
		case *ast.FuncLit:
			return !isOrchestration(c.TypesInfo.TypeOf(node))
		case *ast.Ident:
			c.scanName(f, at)
		case *ast.GoStmt:
			c.note(f, node.Pos(), "a go statement", goroutine)
		case *ast.SelectStmt:
			c.note(f, node.Pos(), "a select statement", selecting)
		case *ast.SendStmt:
			if !isSelectCase(at) {
				c.note(f, node.Pos(), "sending on a channel", channel)
			}
		case *ast.UnaryExpr:
			if node.Op == token.ARROW && !isSelectCase(at.Parent()) {
				c.note(f, node.Pos(), "receiving from a channel", channel)
			}
		case *ast.RangeStmt:
			switch core(c.TypesInfo.TypeOf(node.X)).(type) {
			case *types.Chan:
				c.note(f, node.Pos(), "ranging over a channel", channel)
			case *types.Map:
				if !c.isOrderless(at) {
					c.note(f, node.Pos(), "ranging over a map", mapOrder)
				}
			}
		}
		return true
	})
}

func isSelectCase(statement inspector.Cursor) bool {
	return statement.ParentEdgeKind() == edge.CommClause_Comm
}

// core is the underlying type. For a type parameter, it is that of the first type in its constraint.
func core(t types.Type) types.Type {
	switch t := t.Underlying().(type) {
	case *types.Union:
		return core(t.Term(0).Type())
	case *types.Interface:
		if t.NumEmbeddeds() > 0 {
			return core(t.EmbeddedType(0))
		}
	}
	return t.Underlying()
}

// isNeverReplayed reports whether an expression is an activity's code, a side effect's, a query's answer, an
// update's check or a retry policy's Handle.
func (c *checker) isNeverReplayed(at inspector.Cursor) bool {
	switch kind, i := at.ParentEdge(); kind {
	case edge.CallExpr_Args:
		callee := typeutil.Callee(c.TypesInfo, at.Parent().Node().(*ast.CallExpr))
		return i == 1 && is(callee, durablePath, "SideEffect", "Query.Handle", "Update.Handle") || is(callee, durablePath, "Activity.Bind")
	case edge.KeyValueExpr_Value:
		field, _ := at.Parent().Node().(*ast.KeyValueExpr).Key.(*ast.Ident)
		return is(c.TypesInfo.Uses[field], retryPath, "Handle")
	case edge.AssignStmt_Rhs:
		field, ok := targetOf(at).(*ast.SelectorExpr)
		return ok && is(c.TypesInfo.Uses[field.Sel], retryPath, "Handle")
	default:
		return false
	}
}

func (c *checker) scanName(f *function, at inspector.Cursor) {
	object := c.TypesInfo.Uses[at.Node().(*ast.Ident)]
	if at.ParentEdgeKind() == edge.SelectorExpr_Sel {
		at = at.Parent()
	}
	pos := at.Node().Pos()
	switch o := object.(type) {
	case *types.Func:
		object, pos = o.Origin(), lastName(at.Node()).Pos()
	case *types.Var:
		if o.IsField() || !isGlobal(o) && !isFunc(o.Type()) || at.ParentEdgeKind() == edge.AssignStmt_Lhs {
			return
		}
	case *types.Builtin:
		if o.Name() == "print" || o.Name() == "println" {
			c.note(f, pos, o.Name(), printing)
		}
		return
	default:
		return
	}
	if object.Pkg() == nil {
		return // the Error of an error
	}
	name := nameOf(object)
	if _, isVariable := object.(*types.Var); !isVariable || isGlobal(object) {
		name = object.Pkg().Name() + "." + name
	}
	if h, listed := hazardOf(object); listed {
		if h != mapOrder || !c.losesOrder(at) {
			c.note(f, pos, name, h)
		}
		return
	}
	callee := new(summary)
	if object.Pkg() == c.Pkg {
		callee = &c.function(object).summary
	} else if !c.ImportObjectFact(object, callee) {
		return
	}
	if !c.isIgnored(pos) {
		f.uses = append(f.uses, use{pos: pos, name: name, callee: callee})
	}
}

// lastName is the part of a name that is on the line of the call, in a chain of calls over several lines.
func lastName(name ast.Node) ast.Node {
	if selector, ok := name.(*ast.SelectorExpr); ok {
		if _, short := selector.X.(*ast.Ident); !short {
			return selector.Sel
		}
	}
	return name
}

func (c *checker) note(f *function, pos token.Pos, what string, h hazard) {
	if h != harmless && (!c.library || h.countsInLibraries()) && !c.isIgnored(pos) {
		f.uses = append(f.uses, use{pos: pos, direct: c.newTrace(pos, what, h)})
	}
}
