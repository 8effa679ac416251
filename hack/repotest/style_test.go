package repotest

import (
	"go/ast"
	"go/token"
	"path"
	"strconv"
	"strings"
	"testing"
)

func TestNoPublicSignatureHasAnInternalType(t *testing.T) {
	for _, files := range publicPackages(t) {
		for _, s := range files {
			if s.isTest() {
				continue
			}
			internal := internalImports(s.syntax)
			for _, part := range publicTypes(s.syntax) {
				ast.Inspect(part, func(node ast.Node) bool {
					if field, ok := node.(*ast.Field); ok && isPrivateMember(part, field) {
						return false
					}
					if name, ok := node.(*ast.SelectorExpr); ok {
						if from, ok := name.X.(*ast.Ident); ok && internal[from.Name] {
							t.Errorf("%s shows %s.%s", s.name, from.Name, name.Sel.Name)
						}
					}
					return true
				})
			}
		}
	}
}

// internalImports returns the names under which a file imports internal packages.
func internalImports(file *ast.File) map[string]bool {
	names := map[string]bool{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		names[name] = strings.HasPrefix(imported, module) && strings.Contains(imported, "/internal/")
	}
	return names
}

// publicTypes returns the definitions of a file's exported types, and the
// signatures of its exported functions and of their exported methods.
func publicTypes(file *ast.File) (parts []ast.Expr) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.TypeSpec:
			if node.Name.IsExported() {
				parts = append(parts, node.Type)
			}
		case *ast.FuncDecl:
			if node.Name.IsExported() && (node.Recv == nil || startsExported(node.Recv.List[0].Type)) {
				parts = append(parts, node.Type)
			}
			return false
		}
		return true
	})
	return parts
}

func startsExported(receiver ast.Expr) (exported bool) {
	for node := range ast.Preorder(receiver) {
		if name, ok := node.(*ast.Ident); ok {
			return name.IsExported()
		}
	}
	return false
}

func isPrivateMember(of ast.Expr, field *ast.Field) bool {
	_, isStruct := of.(*ast.StructType)
	return isStruct && len(field.Names) > 0 && !field.Names[0].IsExported()
}

// An if may declare what it tests, and may assign an error to test that. Any other
// assignment is easily missed there.
func TestNoIfHeaderHidesAnAssignment(t *testing.T) {
	for _, s := range sources(t) {
		if s.isTest() {
			continue
		}
		for node := range ast.Preorder(s.syntax) {
			statement, ok := node.(*ast.IfStmt)
			if !ok || statement.Init == nil {
				continue
			}
			if assignment, ok := statement.Init.(*ast.AssignStmt); ok && (assignment.Tok == token.DEFINE || testsItsError(assignment, statement.Cond)) {
				continue
			}
			header := s.text[statement.Pos()-s.syntax.FileStart : statement.Body.Pos()-s.syntax.FileStart]
			t.Errorf("%s: %s", s.name, header)
		}
	}
}

func testsItsError(assignment *ast.AssignStmt, condition ast.Expr) bool {
	last, ok := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	for node := range ast.Preorder(condition) {
		if name, isName := node.(*ast.Ident); ok && isName && name.Name == last.Name {
			return last.Name == "err"
		}
	}
	return false
}
