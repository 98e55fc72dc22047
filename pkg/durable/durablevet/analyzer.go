// Package durablevet finds what would make an orchestration go another way on replay, and calls of package
// durable that cannot do what their author meant. docs/vet.md lists the checks.
package durablevet

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

const (
	durablePath = "github.com/durajet/durajet/pkg/durable"
	retryPath   = "github.com/durajet/durajet/pkg/retry"
)

// Analyzer checks every function that takes a *durable.Context, and whatever it calls in any package.
var Analyzer = &analysis.Analyzer{
	Name: "durajet",
	Doc: `check that orchestration code does the same on every replay

Orchestration code is any function that takes a *durable.Context, and whatever
it calls. It must not read the clock, the environment or random numbers, do I/O,
use goroutines, channels or locks, or depend on the order of a map. Discarded
copies of descriptors and timers that are left pending are reported too.

The comment "` + directive + ` <reason>" silences a line, or a whole function.`,
	Run:       run,
	FactTypes: []analysis.Fact{new(summary)},
}

// checker is the analysis of one package.
type checker struct {
	*analysis.Pass
	files   inspector.Cursor
	ignored []span
	// library is set for a package of another module, whose author knows nothing of replay.
	library bool

	functions      map[types.Object]*function
	all            []*function // in a fixed order, so that every run names the same chains
	orchestrations []*function
}

func run(pass *analysis.Pass) (any, error) {
	if isStandard(pass) || pass.Pkg.Path() == durablePath || pass.Pkg.Path() == retryPath {
		return nil, nil // the table of hazards speaks for these
	}
	c := &checker{
		Pass: pass, files: inspector.New(pass.Files).Root(), functions: map[types.Object]*function{},
		library: pass.Module != nil && pass.Module.Version != "",
	}
	c.readDirectives()
	c.findFunctions()
	c.summarize()
	for _, orchestration := range c.orchestrations {
		for _, use := range orchestration.uses {
			for _, found := range use.traces() {
				c.report(use.pos, found.String())
			}
		}
	}
	c.checkCalls()
	return nil, nil
}

func (c *checker) report(pos token.Pos, message string) {
	if !c.isIgnored(pos) {
		c.Report(analysis.Diagnostic{Pos: pos, Message: message})
	}
}

func isStandard(pass *analysis.Pass) bool {
	if pass.Module != nil && pass.Module.Path != "" {
		return pass.Module.Path == "std"
	}
	first, _, _ := strings.Cut(pass.Pkg.Path(), "/")
	return !strings.Contains(first, ".") && first != "command-line-arguments"
}

// named is the declaration of a type, or of what it points to. It is nil for a type with no name.
func named(t types.Type) types.Object {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if t, ok := types.Unalias(t).(*types.Named); ok {
		return t.Obj()
	}
	return nil
}

func pathOf(object types.Object) string {
	if object == nil || object.Pkg() == nil {
		return ""
	}
	return object.Pkg().Path()
}

// nameOf is an object's name within its package, such as Now or Client.Do.
func nameOf(object types.Object) string {
	if method, ok := object.(*types.Func); ok && method.Signature().Recv() != nil {
		if receiver := named(method.Signature().Recv().Type()); receiver != nil {
			return receiver.Name() + "." + object.Name()
		}
	}
	return object.Name()
}

func is(object types.Object, path string, names ...string) bool {
	return pathOf(object) == path && slices.Contains(names, nameOf(object))
}

// takes reports whether t is a function with a parameter of a named type, or of a pointer to it.
func takes(t types.Type, path, name string) bool {
	signature, ok := t.Underlying().(*types.Signature)
	return ok && slices.ContainsFunc(slices.Collect(signature.Params().Variables()), func(parameter *types.Var) bool {
		return is(named(parameter.Type()), path, name)
	})
}

func isOrchestration(t types.Type) bool { return takes(t, durablePath, "Context") }
