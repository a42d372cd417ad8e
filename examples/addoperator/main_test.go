package main

func Example() {
	main()
	// Output:
	// [[-2.  0.  1.]]
	// [[2. 0. 2.]]
	// [[-2.5  0.   1.5]] shrink
}
