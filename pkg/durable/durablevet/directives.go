package durablevet

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

const directive = "//durajet:ignore"

// span is a stretch of source that a directive silences.
type span struct{ from, to token.Pos }

func (c *checker) isIgnored(pos token.Pos) bool {
	return slices.ContainsFunc(c.ignored, func(s span) bool { return s.from <= pos && pos < s.to })
}

func (c *checker) readDirectives() {
	for _, file := range c.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				switch words := strings.Fields(comment.Text); {
				case words[0] != directive:
				case len(words) == 1 || words[1] == "//":
					c.report(comment.Pos(), directive+" needs a reason after it")
				default:
					c.ignored = append(c.ignored, c.reach(file, group, comment))
				}
			}
		}
	}
}

// reach is the function that a directive documents, else the code on its line, else the line below its comment.
func (c *checker) reach(file *ast.File, group *ast.CommentGroup, comment *ast.Comment) span {
	for _, declaration := range file.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok && f.Doc == group {
			return span{f.Pos(), f.End()}
		}
	}
	lines := c.Fset.File(file.Pos())
	startOfLine := func(pos token.Pos, below int) token.Pos {
		if line := lines.PositionFor(pos, false).Line + below; line <= lines.LineCount() {
			return lines.LineStart(line)
		}
		return file.FileEnd
	}
	before := span{startOfLine(comment.Pos(), 0), comment.Pos()}
	for node := range ast.Preorder(file) {
		if before.from <= node.Pos() && node.Pos() < before.to || before.from < node.End() && node.End() <= before.to {
			return before
		}
	}
	return span{startOfLine(group.End(), 1), startOfLine(group.End(), 2)}
}
