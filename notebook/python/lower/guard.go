package lower

import (
	"slices"

	"go.starlark.net/syntax"
)

// guard is one try or with statement. Each of its blocks becomes a function, whose result says how it was left:
// None at its end, "break" or "continue", or the value of a return in a tuple.
type guard struct {
	definitions []syntax.Stmt
	// inLoop is whether a loop encloses the statement; exits lists the ways in which its blocks leave it.
	inLoop bool
	exits  []string
}

const caught = "$caught"

func (p *parser) newGuard() *guard {
	return &guard{inLoop: p.block.broke != "" || p.block.guard != nil && p.block.guard.inLoop}
}

// guarded reads a block as a function of the parameters, and returns that function.
func (p *parser) guarded(g *guard, read func() []syntax.Stmt, params ...string) syntax.Expr {
	at, name := p.here(), p.temporary()
	inner := block{function: p.block.function, guard: g, handling: p.block.handling || slices.Contains(params, caught)}
	def := &syntax.DefStmt{Def: at, Name: ident(at, name), Body: p.within(inner, read)}
	for _, param := range params {
		def.Params = append(def.Params, ident(at, param))
	}
	g.definitions = append(g.definitions, def)
	return ident(at, name)
}

// finish runs the statement, and then leaves as its blocks asked.
func (p *parser) finish(g *guard, run syntax.Expr) []syntax.Stmt {
	at, exit := syntax.Start(run), p.temporary()
	statements := slices.Concat(g.definitions, []syntax.Stmt{assign(ident(at, exit), run)})
	for _, word := range []string{"break", "continue"} {
		if slices.Contains(g.exits, word) {
			statements = append(statements, when(at, binary(at, syntax.EQL, ident(at, exit), text(at, word)), p.branch(at, word)...))
		}
	}
	if slices.Contains(g.exits, "return") {
		zero := &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: int64(0)}
		statements = append(statements, when(at, ident(at, exit), p.leave(at, intrinsic(at, "index", ident(at, exit), zero))...))
	}
	return statements
}

func (p *parser) branch(at syntax.Position, word string) []syntax.Stmt {
	switch b := p.block; {
	case b.broke != "" && word == "break":
		return []syntax.Stmt{assign(ident(at, b.broke), ident(at, "True")), &syntax.BranchStmt{Token: syntax.BREAK, TokenPos: at}}
	case b.broke != "":
		return []syntax.Stmt{&syntax.BranchStmt{Token: syntax.CONTINUE, TokenPos: at}}
	case b.guard != nil && b.guard.inLoop:
		b.guard.exits = append(b.guard.exits, word)
		return []syntax.Stmt{&syntax.ReturnStmt{Return: at, Result: text(at, word)}}
	}
	p.fail(at, "%s belongs in a loop", word)
	return nil
}

func (p *parser) leave(at syntax.Position, value syntax.Expr) []syntax.Stmt {
	if p.block.function == nil {
		p.fail(at, "return belongs in a function")
	}
	if g := p.block.guard; g != nil {
		g.exits, value = append(g.exits, "return"), tuple(at, value)
	}
	return []syntax.Stmt{&syntax.ReturnStmt{Return: at, Result: value}}
}

func (p *parser) raise(at syntax.Position) []syntax.Stmt {
	var value syntax.Expr = ident(at, caught)
	if !p.atEnd() {
		if value = p.expression(); p.accept("from") {
			p.annotation()
		}
	} else if !p.block.handling {
		p.fail(at, "raise alone belongs in an except clause")
	}
	return []syntax.Stmt{effect(intrinsic(at, "raise", value))}
}

func (p *parser) try(at syntax.Position) []syntax.Stmt {
	g := p.newGuard()
	body := p.guarded(g, p.suite)
	var handlers []syntax.Expr
	for p.accept("except") {
		var classes syntax.Expr = ident(at, "None")
		if !p.peek().Is(":") {
			classes = p.expression()
		}
		handler := p.guarded(g, func() []syntax.Stmt { return p.suiteAfter(caught, p.suite) }, caught)
		handlers = append(handlers, tuple(at, lambda(at, classes), handler))
	}
	if len(handlers) == 0 && !p.peek().Is("finally") {
		p.unexpected("except or finally")
	}
	args := []syntax.Expr{body, list(at, handlers...)}
	for _, word := range []string{"else", "finally"} {
		if p.accept(word) {
			args = append(args, p.guarded(g, p.suite))
		} else {
			args = append(args, ident(at, "None"))
		}
	}
	return p.finish(g, intrinsic(at, "try", args...))
}

// suiteAfter reads an optional "as TARGET", which receives the parameter, and then the rest.
func (p *parser) suiteAfter(param string, rest func() []syntax.Stmt) []syntax.Stmt {
	at := p.here()
	if !p.accept("as") {
		return rest()
	}
	return append([]syntax.Stmt{p.assignment(p.primary(), ident(at, param))}, rest()...)
}

func (p *parser) with(at syntax.Position) []syntax.Stmt {
	defer p.restore(p.depth)
	p.deeper()
	g, manager, entered := p.newGuard(), p.expression(), p.temporary()
	rest := func() []syntax.Stmt {
		if p.accept(",") {
			return p.with(p.here())
		}
		return p.suite()
	}
	body := p.guarded(g, func() []syntax.Stmt { return p.suiteAfter(entered, rest) }, entered)
	return p.finish(g, intrinsic(at, "with", manager, body))
}
