// Command program exercises what the optimizer could break: jumps, stack maps, resumed goroutines and unwinding.
package main

import (
	"fmt"
	"runtime"
	"strings"
)

type tree struct{ left, right *tree }

// buildTree holds pointers in every frame while the stack is copied and the heap is collected.
func buildTree(depth int) *tree {
	if depth == 0 {
		runtime.GC()
		return nil
	}
	local := [3]*tree{{}, {}, {}}
	local[0].left = buildTree(depth - 1)
	local[0].right = local[1+depth%2]
	return local[0]
}

func (t *tree) size() int {
	if t == nil {
		return 0
	}
	return 1 + t.left.size() + t.right.size()
}

func runRecovering[T any](f func() T) (result any) {
	defer func() {
		if cause := recover(); cause != nil {
			result = cause
		}
	}()
	return f()
}

func main() {
	fmt.Println(buildTree(2000).size())

	squares := make(chan float64)
	go func() {
		defer close(squares)
		for i := range 100 {
			switch {
			case i%3 == 0:
				continue
			case i > 50:
				return
			}
			squares <- float64(i*i) / 4
		}
	}()
	sum := 0.0
	for square := range squares {
		sum += square
	}
	fmt.Println(sum)

	words := strings.Fields("a b c")
	fmt.Println(runRecovering(func() string { return words[len(words)+2] }))
	fmt.Println(runRecovering(func() *tree { return (&tree{}).left.left }))
	fmt.Println(runRecovering(func() string {
		pc, _, _, _ := runtime.Caller(1)
		return runtime.FuncForPC(pc).Name()
	}))
}
