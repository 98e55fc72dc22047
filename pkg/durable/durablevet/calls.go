package durablevet

import (
	"fmt"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// checkCalls reports results of package durable that go to waste, in orchestration code or outside it.
func (c *checker) checkCalls() {
	for at := range c.files.Preorder((*ast.CallExpr)(nil)) {
		call := at.Node().(*ast.CallExpr)
		callee, _ := typeutil.Callee(c.TypesInfo, call).(*types.Func)
		switch {
		case callee == nil || pathOf(callee) != durablePath:
		case returnsCopy(callee) && isDiscarded(at):
			c.report(call.Pos(), fmt.Sprintf("%s returns a copy and changes nothing: use its result", callee.Name()))
		case callee.Name() == "ContinueAsNew" && at.ParentEdgeKind() == edge.ExprStmt_X:
			c.report(call.Pos(), "ContinueAsNew does nothing by itself: return its results")
		case is(named(c.TypesInfo.TypeOf(call)), durablePath, "Timer"):
			c.checkTimer(at)
		}
	}
}

// returnsCopy goes by a method's shape, so that it knows every option of every descriptor.
func returnsCopy(method *types.Func) bool {
	receiver, results := method.Signature().Recv(), method.Signature().Results()
	if receiver == nil || results.Len() != 1 || named(receiver.Type()) != named(results.At(0).Type()) {
		return false
	}
	_, mayChangeIt := receiver.Type().(*types.Pointer)
	return !mayChangeIt || nameOf(method) == "Context.Detached"
}

func isDiscarded(value inspector.Cursor) bool {
	switch value.ParentEdgeKind() {
	case edge.ExprStmt_X, edge.DeferStmt_Call, edge.GoStmt_Call:
		return true
	default:
		return isBlank(targetOf(value))
	}
}

func isBlank(e ast.Expr) bool {
	name, ok := e.(*ast.Ident)
	return ok && name.Name == "_"
}

// fate is the most that is known to become of a timer.
type fate int

const (
	forgotten fate = iota
	raced
	handled // awaited, cancelled, or passed to code that may do either
)

func (c *checker) checkTimer(created inspector.Cursor) {
	best := c.fateAt(created)
	name, _ := targetOf(created).(*ast.Ident)
	if variable, ok := c.TypesInfo.ObjectOf(name).(*types.Var); ok && variable.Kind() == types.LocalVar {
		best = forgotten
		for use := range declarationAround(created).Preorder((*ast.Ident)(nil)) {
			if c.TypesInfo.Uses[use.Node().(*ast.Ident)] == variable {
				best = max(best, c.fateAt(use))
			}
		}
	}
	switch pos := created.Node().Pos(); best {
	case forgotten:
		c.report(pos, "this timer is never awaited or cancelled, so it keeps the instance Running until it fires: use ctx.Sleep, or defer its Cancel")
	case raced:
		c.report(pos, "this timer is not cancelled if it loses the race, so it keeps the instance Running until it fires: defer its Cancel")
	case handled:
	}
}

func (c *checker) fateAt(timer inspector.Cursor) fate {
	switch timer.ParentEdgeKind() {
	case edge.SelectorExpr_X:
		if method := timer.Parent().Node().(*ast.SelectorExpr).Sel.Name; method == "Done" || method == "FireAt" {
			return forgotten
		}
	case edge.CallExpr_Args:
		call := timer.Parent().Node().(*ast.CallExpr)
		if is(typeutil.Callee(c.TypesInfo, call), durablePath, "First") && len(call.Args) > 2 {
			return raced
		}
	case edge.AssignStmt_Lhs, edge.BinaryExpr_X, edge.BinaryExpr_Y, edge.CaseClause_List:
		return forgotten
	default:
		if isDiscarded(timer) {
			return forgotten
		}
	}
	return handled
}

// declarationAround is the top-level declaration that holds a node.
func declarationAround(at inspector.Cursor) inspector.Cursor {
	for at.ParentEdgeKind() != edge.File_Decls {
		at = at.Parent()
	}
	return at
}
