package lower

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/notebook/python/token"
)

func (p *parser) atom() syntax.Expr {
	switch t, at := p.peek(), p.here(); {
	case t.Kind == token.Number:
		return p.number(p.next())
	case t.Kind == token.String:
		return p.strings()
	case p.accept("True", "False", "None"):
		return ident(at, t.Text)
	case p.accept("..."):
		return ident(at, "$ellipsis")
	case t.IsOpeningBracket():
		return p.display(p.next())
	case t.Is("yield"):
		p.fail(at, "cells have no yield").hint("append to a list, and return that")
	case t.Kind == token.Name && !token.IsKeyword(t.Text):
		return p.mention(at, p.next().Text)
	default:
		p.unexpected("an expression")
	}
	return ident(p.here(), "None")
}

// maxDigits bounds a literal, since reading one takes quadratic time.
const maxDigits = 4300

func (p *parser) number(t token.Token) syntax.Expr {
	at := p.at(t)
	literal := &syntax.Literal{Token: syntax.INT, TokenPos: at, Raw: t.Text, Value: int64(0)}
	decimal := !strings.ContainsAny(t.Text, "xXoObB")
	switch after := p.peek(); {
	case after.Kind == token.Name && after.Offset == t.End() && !token.IsKeyword(after.Text), len(t.Text) > maxDigits:
		p.fail(at, "%.30s is not a number that cells can read", t.Text+after.Text)
	case decimal && strings.ContainsAny(t.Text, ".eE"):
		literal.Token = syntax.FLOAT
		literal.Value, _ = strconv.ParseFloat(strings.ReplaceAll(t.Text, "_", ""), 64) // too large is infinite
	case decimal && t.Text[0] == '0' && strings.Trim(t.Text, "0_") != "":
		p.fail(at, "a whole number cannot start with 0").hint("for octal, start with 0o")
	default:
		if value, ok := new(big.Int).SetString(t.Text, 0); !ok {
			p.fail(at, "%s is not a number", t.Text)
		} else if literal.Value = value; value.IsInt64() {
			literal.Value = value.Int64()
		}
	}
	return literal
}

func (p *parser) starredExpression() syntax.Expr { return p.starred(p.expression) }

func (p *parser) starred(item func() syntax.Expr) syntax.Expr {
	if at := p.here(); p.accept("*") {
		return unary(at, syntax.STAR, p.arithmetic(0))
	}
	return item()
}

func hasStar(items []syntax.Expr) bool {
	return slices.ContainsFunc(items, func(x syntax.Expr) bool { _, starred := unstar(x); return starred })
}

// expressions reads one expression, or a tuple without brackets.
func (p *parser) expressions() syntax.Expr { return p.items(p.starredExpression) }

func (p *parser) targets() syntax.Expr {
	return p.items(func() syntax.Expr { return p.starred(p.primary) })
}

func (p *parser) items(item func() syntax.Expr) syntax.Expr {
	return p.tupleFrom(p.here(), item(), item)
}

func (p *parser) tupleFrom(at syntax.Position, first syntax.Expr, item func() syntax.Expr) syntax.Expr {
	if _, starred := unstar(first); !starred && !p.peek().Is(",") {
		return first
	} else if !p.peek().Is(",") {
		p.fail(at, "a star belongs in a list, a tuple or a call")
	}
	items := p.moreItems(first, item)
	if !hasStar(items) {
		return tuple(at, items...)
	}
	x := intrinsic(at, "tuple", p.list(at, items))
	p.spread[x] = items
	return x
}

func (p *parser) moreItems(first syntax.Expr, item func() syntax.Expr) []syntax.Expr {
	items := []syntax.Expr{first}
	for p.accept(",") {
		if t := p.peek(); t.IsClosingBracket() || t.Is("=", "in", ";") || t.Kind == token.Newline || t.Kind == token.EOF {
			break
		}
		items = append(items, item())
	}
	return items
}

// list makes a list of items, some of which may be starred.
func (p *parser) list(at syntax.Position, items []syntax.Expr) syntax.Expr {
	if !hasStar(items) {
		return list(at, items...)
	}
	parts := make([]syntax.Expr, len(items))
	for i, item := range items {
		var starred bool
		if parts[i], starred = unstar(item); !starred {
			parts[i] = tuple(at, item)
		}
	}
	x := intrinsic(at, "chain", list(at, parts...))
	p.spread[x] = items
	return x
}

// display reads what follows an opening bracket.
func (p *parser) display(open token.Token) syntax.Expr {
	at, mark := p.at(open), len(p.names)
	closer := open.ClosingBracket()
	item, entries := p.starredExpression, 0
	if open.Is("{") {
		item = func() syntax.Expr { return p.entry(&entries) }
	}
	var x syntax.Expr
	var items []syntax.Expr
	if !p.peek().IsClosingBracket() {
		items = append(items, item())
	}
	switch round, looped := open.Is("("), p.peek().Is("for"); {
	case items == nil && round:
		x = tuple(at)
	case items == nil:
		x = list(at)
	case looped && round:
		x = p.generator(at, mark, items[0])
	case looped:
		x = p.comprehension(at, mark, items[0])
	case round:
		x = p.tupleFrom(at, items[0], item)
	default:
		items = p.moreItems(items[0], item)
		x = p.list(at, items)
	}
	if !p.accept(closer) {
		p.unexpected(`"," or "` + closer + `"`)
	}
	switch {
	case !open.Is("{"):
		return x
	case entries == len(items):
		return intrinsic(at, "dict", x)
	case entries > 0:
		p.fail(at, "some items here have a key and some have none")
	}
	return intrinsic(at, "set", x)
}

// entry reads an item of a set or of a dict, and counts the latter.
func (p *parser) entry(entries *int) syntax.Expr {
	at := p.here()
	if p.accept("**") {
		*entries++
		return unary(at, syntax.STAR, intrinsic(at, "pairs", p.arithmetic(0)))
	}
	key := p.starredExpression()
	if _, starred := unstar(key); starred || !p.accept(":") {
		return key
	}
	*entries++
	return tuple(at, key, p.expression())
}

// comprehension reads the clauses that follow body, whose names start at mark.
func (p *parser) comprehension(at syntax.Position, mark int, body syntax.Expr) *syntax.Comprehension {
	defer p.restore(p.depth)
	if _, starred := unstar(body); starred {
		p.fail(at, "a comprehension's item cannot have a star")
	}
	c := &syntax.Comprehension{Lbrack: at, Body: body, Rbrack: at}
	var outer []*name // the first sequence is evaluated outside the comprehension
	for p.peek().Is("for", "if") {
		p.deeper()
		t := p.next()
		if t.Is("if") {
			c.Clauses = append(c.Clauses, &syntax.IfClause{If: p.at(t), Cond: p.logical("or")})
			continue
		}
		target, item := p.targets(), p.temporary()
		p.expect("in")
		before := len(p.names)
		sequence := intrinsic(p.here(), "iterate", p.logical("or"))
		if len(c.Clauses) == 0 {
			outer, p.names = slices.Clone(p.names[before:]), p.names[:before]
		}
		c.Clauses = append(c.Clauses,
			&syntax.ForClause{For: at, Vars: ident(at, item), In: at, X: sequence},
			&syntax.ForClause{For: at, Vars: p.target(target), In: at, X: tuple(at, p.unpacked(target, ident(at, item)))})
	}
	own := map[string]bool{}
	for _, n := range p.names[mark:] {
		own[n.text] = own[n.text] || n.binds
	}
	p.claim(mark, func(n *name) bool { return own[n.text] })
	p.names = append(p.names, outer...)
	return c
}

// generator is lazy in its first sequence: a function gives the list of results for each of its items.
func (p *parser) generator(at syntax.Position, mark int, body syntax.Expr) syntax.Expr {
	c := p.comprehension(at, mark, body)
	if p.failure != nil {
		return c
	}
	first := c.Clauses[0].(*syntax.ForClause)
	c.Clauses = c.Clauses[1:]
	return intrinsic(at, "generate", first.X, lambda(at, c, first.Vars))
}
