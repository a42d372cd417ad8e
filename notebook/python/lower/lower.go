// Package lower parses Python and gives a Starlark syntax tree that means the same.
//
// Starlark's own parser lacks much of Python's syntax, and reads some of the rest differently. So operators,
// indexing, attributes and iteration all become calls of intrinsics, whose names start with "$" and which package
// python supplies. Every node keeps the line and column at which the user wrote it.
package lower

import (
	"fmt"

	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/notebook/python/token"
)

// Result is the variable that receives the value of a cell's last expression.
const Result = "$result"

// maxDepth bounds the tree's height, since everything that reads it recurses.
const maxDepth = 1000

type parser struct {
	tokens []token.Token
	file   *string
	// failure is the first syntax error. After it the parser sees only End, so every loop stops.
	failure *diag.Error
	depth   int
	temps   int

	names  []*name // that no scope has claimed yet
	slots  map[syntax.Expr]*name
	spread map[syntax.Expr][]syntax.Expr // the items of a sequence that has a starred one
	block  *block
}

// Cell translates one cell, whose first character is at start.
func Cell(source string, start diag.Location) (*syntax.File, error) {
	tokens, err := token.Scan(source, start)
	if err != nil {
		return nil, explainScan(err, tokens)
	}
	p := &parser{
		tokens: tokens, file: &start.File, block: &block{},
		slots: map[syntax.Expr]*name{}, spread: map[syntax.Expr][]syntax.Expr{},
	}
	var statements []syntax.Stmt
	for p.peek().Kind != token.EOF {
		statements = append(statements, p.statement()...)
	}
	if p.failure != nil {
		return nil, p.failure
	}
	p.closeModule()
	// As in Jupyter, a closing semicolon keeps the value from being shown.
	if last := len(statements) - 1; last >= 0 && !tokens[len(tokens)-3].Is(";") {
		if shown, ok := statements[last].(*syntax.ExprStmt); ok {
			statements[last] = assign(ident(syntax.Start(shown), Result), shown.X)
		}
	}
	options := &syntax.FileOptions{While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	return &syntax.File{Path: start.File, Stmts: statements, Options: options}, nil
}

func explainScan(err error, before []token.Token) error {
	e := diag.From("syntax", err)
	if e.Location.Column == 1 && e.Hint == "" && e.Location == before[len(before)-1].Location {
		return e.WithHint("shell commands and Jupyter's magics do not run here")
	}
	return e
}

func (p *parser) peek() token.Token { return p.tokens[0] }

func (p *parser) next() token.Token {
	t := p.tokens[0]
	if t.Kind != token.EOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) accept(texts ...string) bool {
	found := p.peek().Is(texts...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(fmt.Sprintf("%q", text))
	}
}

func (p *parser) identifier() token.Token {
	if t := p.peek(); t.Kind != token.Name || token.IsKeyword(t.Text) {
		p.unexpected("a name")
	}
	return p.next()
}

func (p *parser) unexpected(wanted string) advisable {
	t := p.peek()
	found := map[token.Kind]string{
		token.EOF: "the end of the cell", token.Newline: "the end of the line",
		token.Indent: "an indented line", token.Dedent: "the end of the block",
	}[t.Kind]
	if found == "" {
		found = fmt.Sprintf("%.30q", t.Text)
	}
	return p.fail(p.at(t), "expected %s, but found %s", wanted, found)
}

// advisable is an error that has been recorded, and may still get a hint.
type advisable struct{ fault *diag.Error }

func (a advisable) hint(text string) { a.fault.Hint = text }

func (p *parser) fail(at syntax.Position, format string, args ...any) advisable {
	err := token.SyntaxError(Place(at), format, args...)
	if p.failure == nil {
		p.failure = err
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
	return advisable{err}
}

// deeper counts one more level of the tree. The caller defers restore.
func (p *parser) deeper() {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.here(), "this nests or chains more than %d operations", maxDepth).hint("split it, or use a loop")
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

func (p *parser) at(t token.Token) syntax.Position {
	return syntax.MakePosition(p.file, int32(t.Location.Line), int32(t.Location.Column))
}

func (p *parser) here() syntax.Position { return p.at(p.peek()) }

// Place converts a position in the tree.
func Place(at syntax.Position) diag.Location {
	return diag.Location{File: at.Filename(), Line: int(at.Line), Column: int(at.Col)}
}

// temporary returns a name that no user can write.
func (p *parser) temporary() string {
	p.temps++
	return fmt.Sprint("$", p.temps)
}

func ident(at syntax.Position, name string) *syntax.Ident {
	return &syntax.Ident{NamePos: at, Name: name}
}

func text(at syntax.Position, value string) syntax.Expr {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: at, Value: value}
}

func call(at syntax.Position, function syntax.Expr, args ...syntax.Expr) *syntax.CallExpr {
	return &syntax.CallExpr{Fn: function, Lparen: at, Args: args, Rparen: at}
}

func intrinsic(at syntax.Position, name string, args ...syntax.Expr) *syntax.CallExpr {
	return call(at, ident(at, "$"+name), args...)
}

// intrinsicArgs returns the arguments of x if it is a call of the named intrinsic.
func intrinsicArgs(x syntax.Expr, name string) []syntax.Expr {
	if c, ok := x.(*syntax.CallExpr); ok {
		if function, ok := c.Fn.(*syntax.Ident); ok && function.Name == "$"+name {
			return c.Args
		}
	}
	return nil
}

func tuple(at syntax.Position, items ...syntax.Expr) syntax.Expr {
	return &syntax.TupleExpr{Lparen: at, List: items, Rparen: at}
}

func list(at syntax.Position, items ...syntax.Expr) syntax.Expr {
	return &syntax.ListExpr{Lbrack: at, List: items, Rbrack: at}
}

func binary(at syntax.Position, op syntax.Token, x, y syntax.Expr) syntax.Expr {
	return &syntax.BinaryExpr{X: x, OpPos: at, Op: op, Y: y}
}

func unary(at syntax.Position, op syntax.Token, x syntax.Expr) syntax.Expr {
	return &syntax.UnaryExpr{OpPos: at, Op: op, X: x}
}

func field(at syntax.Position, x syntax.Expr, name string) syntax.Expr {
	return &syntax.DotExpr{X: x, Dot: at, NamePos: at, Name: ident(at, name)}
}

func lambda(at syntax.Position, body syntax.Expr, params ...syntax.Expr) syntax.Expr {
	return &syntax.LambdaExpr{Lambda: at, Params: params, Body: body}
}

func assign(target, value syntax.Expr) syntax.Stmt {
	return &syntax.AssignStmt{OpPos: syntax.Start(target), Op: syntax.EQ, LHS: target, RHS: value}
}

func when(at syntax.Position, condition syntax.Expr, then ...syntax.Stmt) *syntax.IfStmt {
	return &syntax.IfStmt{If: at, Cond: condition, True: then}
}

// effect evaluates x and drops its value, so that it is never shown as the cell's result.
func effect(x syntax.Expr) syntax.Stmt { return assign(ident(syntax.Start(x), "$_"), x) }

func pass(at syntax.Position) syntax.Stmt {
	return &syntax.BranchStmt{Token: syntax.PASS, TokenPos: at}
}
