package lower

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/notebook/python/token"
)

// name is one mention of a variable. What it stands for is known only when its function ends, so the tree holds
// a slot that is filled in then.
//
// Starlark functions keep the globals of the cell that defined them, and cannot assign to an outer variable.
// So globals are fields of the object $globals, and a local that an inner function assigns is a field of a box.
type name struct {
	text  string
	slot  *syntax.ParenExpr
	binds bool
	boxed bool
}

// function is what a def declares of its variables.
type function struct {
	globals, nonlocals []string
}

// block says where break, continue and return lead.
type block struct {
	function *function // nil at the top level
	// broke names the variable that tells the innermost loop's else clause not to run; "" if there is no loop.
	broke string
	// guard is set within try and with, whose blocks become functions.
	guard *guard
	// handling is set within an except clause.
	handling bool
}

func (p *parser) mention(at syntax.Position, text string) syntax.Expr {
	n := &name{text: text, slot: &syntax.ParenExpr{Lparen: at, X: ident(at, text), Rparen: at}}
	p.names, p.slots[n.slot] = append(p.names, n), n
	return n.slot
}

// binding returns a target that assigns to the name.
func (p *parser) binding(t token.Token) syntax.Expr { return p.target(p.mention(p.at(t), t.Text)) }

func (n *name) store(holder string) {
	n.slot.X = field(n.slot.Lparen, ident(n.slot.Lparen, holder), n.text)
}

func (p *parser) closeModule() {
	for _, n := range p.names {
		n.store("$globals")
	}
}

// closeFunction claims the function's own variables among the names mentioned since mark. It returns the
// statements that must open its body.
func (p *parser) closeFunction(at syntax.Position, mark int, f *function, params []string) []syntax.Stmt {
	local, boxed := map[string]bool{}, map[string]bool{}
	for _, param := range params {
		local[param] = true
	}
	for _, n := range p.names[mark:] {
		if slices.Contains(f.nonlocals, n.text) {
			n.binds, n.boxed = false, true
		}
		local[n.text], boxed[n.text] = local[n.text] || n.binds, boxed[n.text] || n.boxed
	}
	box, used := p.temporary(), false
	p.claim(mark, func(n *name) bool {
		switch {
		case slices.Contains(f.globals, n.text):
			n.store("$globals")
		case !local[n.text]:
			return false
		case boxed[n.text]:
			n.store(box)
			used = true
		}
		return true
	})
	if !used {
		return nil
	}
	opening := []syntax.Stmt{assign(ident(at, box), intrinsic(at, "box"))}
	for _, param := range params {
		if boxed[param] {
			opening = append(opening, assign(field(at, ident(at, box), param), ident(at, param)))
		}
	}
	return opening
}

func (p *parser) claim(mark int, claims func(n *name) bool) {
	p.names = p.names[:mark+len(slices.DeleteFunc(p.names[mark:], claims))]
}

// target turns an expression into something that Starlark can assign to.
func (p *parser) target(x syntax.Expr) syntax.Expr {
	at := syntax.Start(x)
	if n := p.slots[x]; n != nil {
		n.binds, n.boxed = true, p.block.guard != nil
		return x
	}
	if args := intrinsicArgs(x, "index"); args != nil {
		return &syntax.IndexExpr{X: intrinsic(at, "items", args[0]), Lbrack: at, Y: args[1], Rbrack: at}
	}
	if args := intrinsicArgs(x, "attribute"); args != nil {
		return &syntax.IndexExpr{X: intrinsic(at, "attributes", args[0]), Lbrack: at, Y: args[1], Rbrack: at}
	}
	items, ok := p.itemsOf(x)
	if !ok {
		p.fail(at, "this cannot be assigned to").hint("to compare, write ==")
	}
	targets := make([]syntax.Expr, len(items))
	for i, item := range items {
		value, _ := unstar(item)
		targets[i] = p.target(value)
	}
	return tuple(at, targets...)
}

func (p *parser) itemsOf(x syntax.Expr) ([]syntax.Expr, bool) {
	switch x := x.(type) {
	case *syntax.TupleExpr:
		return x.List, true
	case *syntax.ListExpr:
		return x.List, true
	}
	items, ok := p.spread[x]
	return items, ok
}

// unpacked shapes a value for the expression to which it is assigned.
func (p *parser) unpacked(target, value syntax.Expr) syntax.Expr {
	if _, several := p.itemsOf(target); !several {
		return value
	}
	return intrinsic(syntax.Start(target), "unpack", value, p.pattern(target))
}

// pattern describes a target to $unpack: None takes one item, "*" the rest, and a tuple unpacks an item further.
func (p *parser) pattern(target syntax.Expr) syntax.Expr {
	at := syntax.Start(target)
	if _, starred := unstar(target); starred {
		return text(at, "*")
	}
	items, several := p.itemsOf(target)
	if !several {
		return ident(at, "None")
	}
	patterns, stars := make([]syntax.Expr, len(items)), 0
	for i, item := range items {
		if _, starred := unstar(item); starred {
			stars++
		}
		patterns[i] = p.pattern(item)
	}
	if stars > 1 {
		p.fail(at, "only one target may have a star")
	}
	return tuple(at, patterns...)
}

func (p *parser) assignment(target, value syntax.Expr) syntax.Stmt {
	return assign(p.target(target), p.unpacked(target, value))
}

func unstar(x syntax.Expr) (syntax.Expr, bool) {
	if starred, ok := x.(*syntax.UnaryExpr); ok && starred.Op == syntax.STAR {
		return starred.X, true
	}
	return x, false
}
