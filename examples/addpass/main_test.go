package main

func Example() {
	main()
	// Output:
	// intermediate values: 976.6 MiB
	// node1 becomes log1p of counts
	// node3 stays: its input is not x + 1
	// intermediate values: 1.0 KiB
}
