package lower

import (
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/notebook/python/token"
)

func (p *parser) statement() []syntax.Stmt {
	switch t, at := p.peek(), p.here(); {
	case t.Is("if"):
		return []syntax.Stmt{p.conditional()}
	case t.Is("for", "while"):
		return p.loop()
	case t.Is("def", "@"):
		return p.definition()
	case p.accept("try"):
		return p.try(at)
	case p.accept("with"):
		return p.with(at)
	case t.Is("class"):
		p.fail(at, "cells have no classes").hint("use functions, and a dict or a namedtuple for the fields")
	case t.Is("async", "await"):
		p.fail(at, "cells have no %s", t.Text).hint("mx.nd calls are asynchronous already")
	case t.Is("%"):
		p.fail(at, "Jupyter's magics do not run here").hint("delete the line")
	case t.Is(">>"):
		p.fail(at, "this is the prompt of Python's console").hint("delete each >>> and ..., and the lines of output")
	case t.Kind == token.Indent:
		p.fail(at, "this line is indented, but no block starts above it")
	}
	return p.line()
}

func (p *parser) line() []syntax.Stmt {
	first := p.peek()
	statements := p.simple()
	for p.accept(";") && p.peek().Kind != token.Newline {
		statements = append(statements, p.simple()...)
	}
	if p.peek().Kind != token.Newline {
		if err := p.unexpected("the end of the line"); first.Is("print") {
			err.hint("write print(...)")
		}
	}
	p.next()
	return statements
}

// suite reads a colon and the block that follows it.
func (p *parser) suite() []syntax.Stmt {
	at := p.here()
	if p.expect(":"); p.peek().Kind != token.Newline {
		return append(p.line(), pass(at))
	}
	if p.next(); p.peek().Kind != token.Indent {
		p.unexpected("an indented block")
	}
	p.next()
	statements := []syntax.Stmt{pass(at)}
	for p.peek().Kind != token.Dedent && p.peek().Kind != token.EOF {
		statements = append(statements, p.statement()...)
	}
	p.next()
	return statements
}

// within reads a suite under a changed block.
func (p *parser) within(b block, read func() []syntax.Stmt) []syntax.Stmt {
	outer := p.block
	defer func() { p.block = outer }()
	p.block = &b
	return read()
}

func (p *parser) simple() []syntax.Stmt {
	t, at := p.peek(), p.here()
	switch {
	case p.accept("pass"):
		return []syntax.Stmt{pass(at)}
	case p.accept("break", "continue"):
		return p.branch(at, t.Text)
	case p.accept("return"):
		if p.atEnd() {
			return p.leave(at, ident(at, "None"))
		}
		return p.leave(at, p.expressions())
	case p.accept("raise"):
		return p.raise(at)
	case p.accept("assert"):
		condition, message := p.expression(), syntax.Expr(ident(at, "None"))
		if p.accept(",") {
			message = p.expression()
		}
		return []syntax.Stmt{when(at, unary(at, syntax.NOT, condition), effect(intrinsic(at, "assert", message)))}
	case p.accept("global", "nonlocal"):
		p.declare(t)
		return []syntax.Stmt{pass(at)}
	case p.accept("del"):
		return p.remove(p.targets())
	case p.accept("import"):
		return p.importModules(at)
	case p.accept("from"):
		return p.importFrom(at)
	}
	return p.assignments()
}

func (p *parser) atEnd() bool { return p.peek().Kind == token.Newline || p.peek().Is(";") }

func (p *parser) assignments() []syntax.Stmt {
	x := p.expressions()
	if op, ok := strings.CutSuffix(p.peek().Text, "="); ok && slices.Contains(Operators(), op) {
		return p.augmented(x, p.next())
	}
	if p.slots[x] != nil && p.accept(":") {
		if p.annotation(); !p.peek().Is("=") {
			return []syntax.Stmt{pass(p.here())}
		}
	}
	var targets []syntax.Expr
	for p.accept("=") {
		targets, x = append(targets, x), p.expressions()
	}
	switch len(targets) {
	case 0:
		return []syntax.Stmt{&syntax.ExprStmt{X: x}}
	case 1:
		return []syntax.Stmt{p.assignment(targets[0], x)}
	}
	at, value := syntax.Start(x), p.temporary()
	statements := []syntax.Stmt{assign(ident(at, value), x)}
	for _, target := range targets {
		statements = append(statements, p.assignment(target, ident(at, value)))
	}
	return statements
}

// augmented evaluates the parts of the target once.
func (p *parser) augmented(target syntax.Expr, op token.Token) []syntax.Stmt {
	at, value := p.at(op), p.expressions()
	if n := p.slots[target]; n != nil {
		return []syntax.Stmt{p.assignment(target, intrinsic(at, op.Text, p.mention(n.slot.Lparen, n.text), value))}
	}
	for _, access := range []string{"index", "attribute"} {
		if args := intrinsicArgs(target, access); args != nil {
			start, holder, key := syntax.Start(target), p.temporary(), p.temporary()
			part := func() syntax.Expr { return intrinsic(start, access, ident(at, holder), ident(at, key)) }
			return []syntax.Stmt{
				assign(ident(at, holder), args[0]), assign(ident(at, key), args[1]),
				p.assignment(part(), intrinsic(at, op.Text, part(), value)),
			}
		}
	}
	p.fail(at, "%s needs a name, an item or an attribute on its left", op.Text)
	return nil
}

func (p *parser) remove(target syntax.Expr) []syntax.Stmt {
	at := syntax.Start(target)
	if items, several := p.itemsOf(target); several {
		statements := []syntax.Stmt{pass(at)}
		for _, item := range items {
			statements = append(statements, p.remove(item)...)
		}
		return statements
	}
	if args := intrinsicArgs(target, "index"); args != nil {
		return []syntax.Stmt{effect(intrinsic(at, "delete", args...))}
	}
	n := p.slots[target]
	if n == nil {
		p.fail(at, "only a name or an item can be deleted")
		return nil
	}
	n.binds, n.boxed = true, true
	return []syntax.Stmt{assign(target, ident(at, "$unbound"))}
}

func (p *parser) declare(word token.Token) {
	f := p.block.function
	if f == nil {
		if f = (&function{}); word.Is("nonlocal") {
			p.fail(p.at(word), "nonlocal belongs in a function within a function")
		}
	}
	for more := true; more; more = p.accept(",") {
		if name := p.identifier().Text; word.Is("global") {
			f.globals = append(f.globals, name)
		} else {
			f.nonlocals = append(f.nonlocals, name)
		}
	}
}

func (p *parser) dotted() (first token.Token, path string) {
	first = p.identifier()
	for path = first.Text; p.accept("."); {
		path += "." + p.identifier().Text
	}
	return first, path
}

func (p *parser) importModules(at syntax.Position) (statements []syntax.Stmt) {
	for more := true; more; more = p.accept(",") {
		name, path := p.dotted()
		module := intrinsic(p.at(name), "import", text(at, path))
		if p.accept("as") {
			name = p.identifier()
		} else if path != name.Text {
			statements, module = append(statements, effect(module)), intrinsic(at, "import", text(at, name.Text))
		}
		statements = append(statements, assign(p.binding(name), module))
	}
	return statements
}

func (p *parser) importFrom(at syntax.Position) (statements []syntax.Stmt) {
	first, path := p.dotted()
	if p.expect("import"); p.accept("*") {
		return []syntax.Stmt{effect(intrinsic(p.at(first), "importAll", text(at, path)))}
	}
	bracketed := p.accept("(")
	for more := true; more; more = p.accept(",") && !p.peek().IsClosingBracket() {
		name := p.identifier()
		member := intrinsic(p.at(name), "import", text(at, path+"."+name.Text))
		if p.accept("as") {
			name = p.identifier()
		}
		statements = append(statements, assign(p.binding(name), member))
	}
	if bracketed {
		p.expect(")")
	}
	return statements
}

func (p *parser) conditional() syntax.Stmt {
	defer p.restore(p.depth)
	p.deeper()
	s := when(p.at(p.next()), p.expression(), p.suite()...)
	if p.peek().Is("elif") {
		s.False = []syntax.Stmt{p.conditional()}
	} else if p.accept("else") {
		s.False = p.suite()
	}
	return s
}

func (p *parser) loop() []syntax.Stmt {
	word, inner := p.next(), *p.block
	at := p.at(word)
	inner.broke = p.temporary()
	var loop syntax.Stmt
	if word.Is("while") {
		loop = &syntax.WhileStmt{While: at, Cond: p.expression(), Body: p.within(inner, p.suite)}
	} else {
		item := p.temporary()
		take := p.assignment(p.targets(), ident(at, item))
		p.expect("in")
		sequence := intrinsic(p.here(), "iterate", p.expressions())
		body := append([]syntax.Stmt{take}, p.within(inner, p.suite)...)
		loop = &syntax.ForStmt{For: at, Vars: ident(at, item), X: sequence, Body: body}
	}
	if !p.accept("else") {
		return []syntax.Stmt{loop}
	}
	return []syntax.Stmt{
		assign(ident(at, inner.broke), ident(at, "False")), loop,
		when(at, unary(at, syntax.NOT, ident(at, inner.broke)), p.suite()...),
	}
}

func (p *parser) definition() []syntax.Stmt {
	var decorators []syntax.Expr
	for p.accept("@") {
		if decorators = append(decorators, p.expression()); p.peek().Kind != token.Newline || len(decorators) > maxDepth {
			p.unexpected("a def")
		}
		p.next()
	}
	if p.peek().Is("class") {
		return p.statement()
	}
	at := p.here()
	p.expect("def")
	name := p.identifier()
	p.expect("(")
	params, names := p.parameters(")")
	if p.accept("->") {
		p.annotation()
	}
	f, mark := &function{}, len(p.names)
	body := p.within(block{function: f}, p.suite)
	body = slices.Concat(docString(body), []syntax.Stmt{effect(intrinsic(at, "enter"))}, p.closeFunction(at, mark, f, names), body)
	// The brackets keep Starlark's variable apart from the user's, and read well in its messages.
	own := name.Text + "()"
	var value syntax.Expr = ident(at, own)
	for _, decorator := range slices.Backward(decorators) {
		value = call(syntax.Start(decorator), decorator, value)
	}
	return []syntax.Stmt{
		&syntax.DefStmt{Def: at, Name: ident(at, own), Params: params, Body: body}, assign(p.binding(name), value),
	}
}

// docString returns the literal with which a def starts, if it does, since Starlark looks for it there.
// The suite has put a pass before it.
func docString(body []syntax.Stmt) []syntax.Stmt {
	for _, statement := range body[:min(2, len(body))] {
		if first, ok := statement.(*syntax.ExprStmt); ok {
			if _, literal := first.X.(*syntax.Literal); literal {
				return []syntax.Stmt{first}
			}
		}
	}
	return nil
}
