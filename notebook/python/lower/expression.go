package lower

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/notebook/python/token"
)

func (p *parser) expression() syntax.Expr {
	defer p.restore(p.depth)
	p.deeper()
	if p.peek().Is("lambda") {
		return p.lambda()
	}
	x, at := p.logical("or"), p.here()
	if p.peek().Is(":=") {
		p.fail(at, "cells have no :=").hint("assign on a line of its own")
	}
	if !p.accept("if") {
		return x
	}
	condition := p.logical("or")
	p.expect("else")
	return &syntax.CondExpr{If: at, Cond: condition, True: x, ElsePos: at, False: p.expression()}
}

func (p *parser) lambda() syntax.Expr {
	at := p.at(p.next())
	params, names := p.parameters(":")
	mark := len(p.names)
	body := p.expression()
	p.closeFunction(at, mark, &function{}, names)
	return lambda(at, binary(at, syntax.OR, intrinsic(at, "enter"), body), params...)
}

func (p *parser) logical(word string) syntax.Expr {
	defer p.restore(p.depth)
	op, operand := syntax.AND, p.negation
	if word == "or" {
		op, operand = syntax.OR, func() syntax.Expr { return p.logical("and") }
	}
	x := operand()
	for p.peek().Is(word) {
		p.deeper()
		x = binary(p.at(p.next()), op, x, operand())
	}
	return x
}

func (p *parser) negation() syntax.Expr {
	if !p.peek().Is("not") {
		return p.comparison(p.arithmetic(0))
	}
	defer p.restore(p.depth)
	p.deeper()
	return unary(p.at(p.next()), syntax.NOT, p.negation())
}

func (p *parser) atComparison() bool {
	return p.peek().Is("==", "!=", "<", "<=", ">", ">=", "in", "is", "not")
}

func (p *parser) comparison(x syntax.Expr) syntax.Expr {
	if !p.atComparison() {
		return x
	}
	defer p.restore(p.depth)
	p.deeper()
	t := p.next()
	at, op, negated := p.at(t), t.Text, t.Is("not") || t.Is("is") && p.accept("not")
	if t.Is("not") {
		p.expect("in")
		op = "in"
	}
	compare := func(x, y syntax.Expr) syntax.Expr {
		if negated {
			return unary(at, syntax.NOT, intrinsic(at, op, x, y))
		}
		return intrinsic(at, op, x, y)
	}
	y := p.arithmetic(0)
	if !p.atComparison() {
		return compare(x, y)
	}
	// The middle of a < b < c is evaluated once, and c only if it is needed.
	left, middle := p.temporary(), p.temporary()
	both := binary(at, syntax.AND, compare(ident(at, left), ident(at, middle)), p.comparison(ident(at, middle)))
	return call(at, lambda(at, both, ident(at, left), ident(at, middle)), x, y)
}

// levels lists the binary operators, loosest first.
var levels = [][]string{{"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%", "@"}}

// Operators lists the binary operators that have an augmented assignment.
func Operators() []string { return append(slices.Concat(levels...), "**") }

func (p *parser) arithmetic(level int) syntax.Expr {
	if level == len(levels) {
		return p.factor()
	}
	defer p.restore(p.depth)
	x := p.arithmetic(level + 1)
	for p.peek().Is(levels[level]...) {
		p.deeper()
		op := p.next()
		x = intrinsic(p.at(op), op.Text, x, p.arithmetic(level+1))
	}
	return x
}

func (p *parser) factor() syntax.Expr {
	defer p.restore(p.depth)
	p.deeper()
	if p.peek().Is("-", "+", "~") {
		op := p.next()
		return intrinsic(p.at(op), "unary", text(p.at(op), op.Text), p.factor())
	}
	x := p.primary()
	if p.peek().Is("**") {
		return intrinsic(p.at(p.next()), "**", x, p.factor())
	}
	return x
}

func (p *parser) primary() syntax.Expr {
	defer p.restore(p.depth)
	start := p.here()
	x := p.atom()
	for p.peek().Is(".", "(", "[") {
		p.deeper()
		t := p.next()
		if p.at(t).Line != start.Line {
			start = p.at(t)
		}
		switch t.Text {
		case ".":
			member := p.identifier()
			x = intrinsic(p.at(member), "attribute", x, text(p.at(member), member.Text))
		case "(":
			x = p.call(start, x)
		default:
			x = intrinsic(start, "index", x, p.items(p.subscript))
			p.expect("]")
		}
	}
	return x
}

func (p *parser) subscript() syntax.Expr {
	at := p.here()
	var bounds []syntax.Expr
	for len(bounds) == 0 || len(bounds) < 3 && p.accept(":") {
		if p.peek().Is(":") || len(bounds) > 0 && p.peek().Is(",", "]") {
			bounds = append(bounds, ident(at, "None"))
		} else {
			bounds = append(bounds, p.expression())
		}
	}
	if len(bounds) == 1 {
		return bounds[0]
	}
	return intrinsic(at, "slice", bounds...)
}

// maxArguments is the most that Starlark's call instruction can count.
const maxArguments = 255

func (p *parser) call(at syntax.Position, function syntax.Expr) syntax.Expr {
	var positional, pairs, named []syntax.Expr
	for !p.peek().Is(")") && p.failure == nil {
		switch here, mark := p.here(), len(p.names); {
		case p.accept("**"):
			pairs = append(pairs, unary(here, syntax.STAR, intrinsic(here, "pairs", p.expression())))
		case p.peek().Kind == token.Name && p.tokens[1].Is("="):
			keyword := p.next().Text
			p.next()
			value := p.expression()
			pairs = append(pairs, tuple(here, text(here, keyword), value))
			named = append(named, binary(here, syntax.EQ, ident(here, keyword), value))
		case len(pairs) > 0 && !p.peek().Is("*"):
			p.fail(here, "an argument without a keyword cannot follow one with a keyword")
		default:
			x := p.starredExpression()
			if p.peek().Is("for") {
				x = p.generator(here, mark, x)
			}
			positional = append(positional, x)
		}
		if !p.accept(",") {
			break
		}
	}
	if !p.accept(")") {
		p.unexpected(`"," or ")"`)
	}
	if !hasStar(positional) && !hasStar(pairs) && len(positional)+len(pairs) <= maxArguments {
		return call(at, function, append(positional, named...)...)
	}
	return call(at, function, unary(at, syntax.STAR, p.list(at, positional)),
		unary(at, syntax.STARSTAR, intrinsic(at, "keywords", p.list(at, pairs))))
}

// parameters reads up to and including closer.
func (p *parser) parameters(closer string) (params []syntax.Expr, names []string) {
	for !p.peek().Is(closer) {
		at, stars := p.here(), ""
		if p.peek().Is("*", "**") {
			stars = p.next().Text
		}
		var param syntax.Expr
		if stars != "*" || !p.peek().Is(",") {
			names = append(names, p.identifier().Text)
			if param = ident(at, names[len(names)-1]); closer == ")" && p.accept(":") {
				p.annotation()
			}
		}
		switch {
		case stars == "*":
			param = unary(at, syntax.STAR, param)
		case stars == "**":
			param = unary(at, syntax.STARSTAR, param)
		case p.accept("="):
			param = binary(at, syntax.EQ, param, p.expression())
		}
		if params = append(params, param); !p.accept(",") {
			break
		}
	}
	p.expect(closer)
	return params, names
}

// annotation skips a type annotation.
func (p *parser) annotation() {
	mark := len(p.names)
	p.expression()
	p.names = p.names[:mark]
}
