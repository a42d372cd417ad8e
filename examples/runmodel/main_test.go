package main

import (
	"log"
	"os"
)

func Example() {
	if err := os.Chdir("../../testdata/reference/files"); err != nil {
		log.Fatal(err)
	}
	os.Args = []string{"runmodel", "fashion-lenet-symbol.json", "data=fashion-lenet-images.npy"}
	main()
	// Output: [0.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 0.00 1.00]
}
